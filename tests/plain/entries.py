"""Seeded assembly for functions that begin in every awkward way, with ways into their beginnings.

Each takes a number, a pointer to `words`, a pointer to `helper` and a count, and returns a number
that depends on every instruction that it ran. `helper` adds its return address to the number.
"""

import random
from collections import namedtuple

Program = namedtuple("Program", "text functions simple")


class X86:
    PADS = ["", "", "endbr64"]
    PLAIN = [
        "inc %edi", "nop", "add $3, %edi", "add $100000, %edi", "lea 5(%rdi, %rdi, 2), %edi",
        "add (%rsi), %edi", "incl (%rsi)", "movabs $0x123456789a, %rax; add %eax, %edi",
        "mov %edi, -8(%rsp); add -8(%rsp), %edi", "add words(%rip), %edi",
        "addl $3, words(%rip)", "imul $1000, words(%rip), %edi", "lea words(%rip), %rsi",
        "cmpw $9, words(%rip); adc $0, %edi", "pshufd $1, words(%rip), %xmm0; movd %xmm0, %edi",
        "shld %cl, %edi, words(%rip)", "mov words(%rip), %r11d; add %r11d, %edi",
        "xor %ch, words(%rip)", "cmp %rsi, words+16(%rip); adc $0, %edi",
    ]
    BRANCHES = [
        "test %edi, %edi; js {out}", "test %ecx, %ecx; {{disp32}} jne {out}", "jrcxz {out}",
        "shr %edi; jc {out}", "loop {out}", "jmp {out}", "{{disp32}} jmp {out}",
        "dec %edi; js {out}; je {out}",
    ]
    CALLS = ["call helper", "call *%rdx", "call *16(%rsi)", "call *words+16(%rip)"]
    ODD = [
        "shr %edi; jc 1f; lock; 1: incl (%rsi)", "shr %edi; jc 1f; inc %edi; 1:",
        "call 1f; 1: pop %rax; sub %rsi, %rax; add %eax, %edi",
        "1: movzbl 1b(%rip), %eax; add %eax, %edi", "jmp 1f; .byte 6; 1:",
        "push $39; pop %rax; mov %ecx, %r8d; syscall; mov %r8d, %ecx",
        "pushq words(%rip); pop %rax; add %eax, %edi",
        "mov %edi, -8(%rsp); jmp *1f(%rip); 2: add -8(%rsp), %edi; "
        ".pushsection .data; .p2align 3; 1: .quad 2b; .popsection",
    ]
    PUSH = "push %rbx; .cfi_adjust_cfa_offset 8"
    POP = "pop %rbx; .cfi_adjust_cfa_offset -8"
    RETURN = "lea {number}(%rdi), %eax; ret"
    ENDS = [RETURN, RETURN, "mov %edi, %eax; ret", "jmp finish", "jmp *finisher(%rip)"]
    LOOP = "dec %ecx; jg {label}"
    FILLER = "add $100000, %edi"
    WAYS_IN = [
        "inc %edi; jmp {label}",
        "lea {label}(%rip), %rax; jmp *%rax",
        "jmp *1f(%rip); .pushsection .data; .p2align 3; 1: .quad {label}; .popsection",
        "lea 1f(%rip), %rax; movslq 4(%rax), %r8; add %r8, %rax; jmp *%rax; "
        ".pushsection .rodata; .p2align 2; 1: .long {label} - 1b, {label} - 1b; .popsection",
    ]
    HELPER = "mov (%rsp), %rax; sub %rsi, %rax; add %eax, %edi; ret"


class Aarch64:
    PADS = ["", "", "hint 34"]
    PLAIN = [
        "add w0, w0, 3", "nop", "ldr w4, [x1]; add w0, w0, w4",
        "adrp x1, words; add x1, x1, :lo12:words", "adr x1, words",
        "ldr w4, words; add w0, w0, w4", "ldrsw x4, words; add w0, w0, w4",
        "ldr x4, words; add w0, w0, w4", "mov x16, 7; add w0, w0, w16",
        "adrp x17, words; ldr w4, [x17, :lo12:words]; add w0, w0, w4",
    ]
    BRANCHES = ["cbz w3, {out}", "cbnz x3, {out}", "tbz w0, 0, {out}", "tbnz x0, 1, {out}",
                "b {out}", "cmp w0, 9; b.lt {out}"]
    CALLS = ["mov x5, x30; bl helper; mov x30, x5"]
    ODD = ["ldr d0, words; fmov w4, s0; add w0, w0, w4", "1: ldr w4, 1b; add w0, w0, w4",
           "ldxr w4, [x1]; clrex; add w0, w0, w4"]
    PUSH = "str x19, [sp, -16]!; .cfi_adjust_cfa_offset 16"
    POP = "ldr x19, [sp], 16; .cfi_adjust_cfa_offset -16"
    RETURN = "add w0, w0, {number}; ret"
    ENDS = [RETURN, "ret", "b finish"]
    LOOP = "subs w3, w3, 1; b.gt {label}"
    FILLER = "add w0, w0, 9"
    WAYS_IN = ["add w0, w0, 1; b {label}", "adr x4, {label}; br x4"]
    HELPER = "sub x4, x30, x1; add w0, w0, w4; ret"


def function(name, body, alignment=4):
    return (f".p2align {alignment}; .type {name}, %function\n{name}: .cfi_startproc\n"
            f"{body}\n.cfi_endproc; .size {name}, . - {name}\n")


def opening(cpu, dice, name, forms):
    """Instructions, each a string, and the code that their branches lead to."""
    steps, asides = [], []
    for index, form in enumerate(dice.choices(forms, k=dice.randint(0, 3))):
        out = f".L{name}_out{index}"
        steps.append(form.format(out=out) if "{out}" in form else form)
        if "{out}" in form:
            asides.append(f"{out}: " + cpu.RETURN.format(number=dice.randint(1, 99)))
    return steps, asides


def generate(cpu, seed, count):
    """`simple` has the functions that nothing speaks against."""
    dice = random.Random(seed)
    text, functions, simple = [".text"], [], set()
    for name in (f"f{number}" for number in range(count)):
        kind = dice.choice(["simple", "simple", "framed", "odd", "loop", "entered"])
        forms = cpu.PLAIN + (cpu.CALLS * 2 if kind == "framed" else cpu.BRANCHES)
        steps, asides = opening(cpu, dice, name, forms + cpu.ODD * 4 * (kind == "odd"))
        label = f".L{name}_in"
        if kind == "framed":
            steps = [cpu.PUSH, *steps, cpu.POP]
        elif kind == "loop":
            steps = [step for step in steps if "loop" not in step]
            steps.insert(dice.randint(0, len(steps)), label + ":")
            steps += [cpu.FILLER] * dice.choice([0, 1, 4, 30]) + [cpu.LOOP.format(label=label)]
            steps = [step.replace("jrcxz", "test %ecx, %ecx; jz") for step in steps]
        elif kind == "entered":
            steps.insert(0, dice.choice(cpu.PLAIN[:3]))
            steps.insert(dice.randint(1, min(len(steps), 2)), label + ":")
        end = dice.choice(cpu.ENDS).format(number=dice.randint(1, 99))
        alignment = 4 if kind == "simple" else dice.choice([2 * (cpu is Aarch64), 4])
        text.append(function(name, "\n".join([dice.choice(cpu.PADS), *steps, end, *asides]),
                             alignment) + ".p2align 4" * (kind == "simple"))
        functions.append(name)
        if kind == "simple" and not asides:
            simple.add(name)
        if kind == "entered":
            functions.append(f"{name}_side")
            text.append(function(functions[-1], dice.choice(cpu.WAYS_IN).format(label=label)))
    text += [
        ".globl helper", function("helper", cpu.HELPER),
        function("finish", cpu.RETURN.format(number=77)),
        ".data; .p2align 4; .globl words, functions; .hidden words",
        "words: .long 5, 6, 7, 8; .quad helper\nfinisher: .quad finish",
        f"functions: .quad {', '.join(functions)}, 0",
        '.section .note.GNU-stack, "", %progbits\n',
    ]
    return Program("\n".join(text), functions, simple)
