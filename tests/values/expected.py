"""What kinds.c and classes.cc pass and return."""

LONG = '"' + "x" * 128 + '"...'
KINDS = [
    "main() = 0",
    "integers(a=-1, b=65535, c=-3, d=18446744073709551615, e=true, f='q', g=-7, h=-8) = 3",
    "reals(a=0.5, b=-1.25, c=3, d=4, e=5, f=6, g=7, h=8, i=9.5, j=10.25) = 10.75",
    "paint(with=BELOW, other=4) = GREEN",
    r'text(string="say \"hi\"\n", pointer=0x1234) = "say \"hi\"\n"',
    "text(string=NULL, pointer=NULL) = NULL",
    "text(string=<unreadable>, pointer=NULL) = <unreadable>",
    'text(string="xxx"..., pointer=NULL) = "xxx"...',
    f"text(string={LONG}, pointer=NULL) = {LONG}",
    'text(string="xx", pointer=NULL) = "xx"',
    "structs(p={a=1, b=2}, a=11, m={count=3, weight=0.25, price=4.5}, f={x[0]=5, x[1]=6}, "
    "b=2.5, l={...}, k={tag='k', number=8}, s={low=5, high=99999}, u={...}, c=12) = 14.5",
    "crowded(a=1, b=2, c=3, d=4, e=5, p={a=1, b=2}, f=6, wide={...}, g=7) = 7",
    'hidden(a=21, b="b") = {...}',
    'variadic(format="%d %f") = 37',
    "exposed(a=31)",
    "last(a=40) = 41",
    "shrink(pair=ADDRESS, kept=55)",
]
CLASSES = [
    "Account::Account(this=ADDRESS, opening=100)",
    "Account::add(this=ADDRESS, amount=-30, mode=Write) = 70",
    "by_value(plain={a=1, b=2}, holder={owner.a=0, owner.b=0}, after=3) = 3",
    "make(a=4) = {a=4, b=4}",
    "refer(name=\"name\", moved=ADDRESS, after=1) = true",
    "fail(code=9)",
]

# The library calls of by_register.c.
BY_REGISTER = {"toascii": 100, "ffs": 32, "ffsl": 7, "labs": 1, "abs": 1}
