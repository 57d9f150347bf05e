use std::panic;

/// Hides a value from the optimiser. Older compilers lack the one in `std::hint`.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Guard(&'static str);

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

#[inline(never)]
fn greet(name: &str, times: u32) -> usize {
    black_box(name).len() * times as usize
}

#[inline(never)]
fn total(first: u8, numbers: &[u32], last: i64) -> i64 {
    numbers.iter().map(|n| *n as i64).sum::<i64>() + first as i64 + last
}

#[inline(never)]
fn digest(bytes: &[u8]) -> usize {
    black_box(bytes).len()
}

#[inline(never)]
fn tail(text: &str) -> &str {
    &text[1..]
}

#[inline(never)]
fn join(words: &[&str]) -> usize {
    words.iter().map(|word| word.len()).sum()
}

#[inline(never)]
fn swap(mut left: i32, mut right: i32, scale: f64, twice: bool) -> f64 {
    std::mem::swap(&mut left, &mut right);
    (left - right) as f64 * scale * if twice { 2.0 } else { 1.0 }
}

#[inline(never)]
fn count(letter: char, letters: &[char]) -> usize {
    letters.iter().filter(|each| **each == letter).count()
}

#[inline(never)]
fn width(text: &str, quoted: bool) -> usize {
    black_box(text).len() + if black_box(quoted) { 2 } else { 0 }
}

#[inline(never)]
fn show(first: &u64, second: &u64) {
    println!("{} {}", first, second);
}

/// An optimiser stores the second parameter in the home of the first.
#[inline(never)]
#[allow(unused_assignments)]
fn shift(mut first: u64, mut second: u64) {
    first = second;
    second = 5;
    show(&first, &second);
}

/// An optimiser gives the first parameter the register of the second, which has a home.
#[inline(never)]
#[allow(unused_assignments)]
fn replace(mut old: u32, new: u32) -> u32 {
    old = new;
    println!("{}", new);
    old * 3
}

#[inline(never)]
fn fail(depth: u32) {
    let _guard = Guard("frame");
    if depth == 0 {
        panic!("on purpose");
    }
    fail(black_box(depth - 1));
}

fn main() {
    let text = black_box("hello world");
    println!("{}", greet(black_box(&text[..5]), black_box(3)));
    println!("{}", total(black_box(1), black_box(&[10, 20, 30][..]), black_box(-4)));
    println!("{}", digest(black_box(&text.as_bytes()[6..9])));
    println!("{}", total(black_box(2), black_box(&[][..]), black_box(0)));
    println!("{}", total(black_box(3), black_box(&[1, 2, 3, 4, 5][..]), black_box(0)));
    println!("{}", join(black_box(&["a", "", "bc"][..])));
    println!("{}", swap(black_box(1), black_box(-2), black_box(0.5), black_box(true)));
    println!("{}", tail(black_box(&text[..4])));
    println!("{}", count(black_box('\u{141}'), black_box(&['a', '\u{20ac}'][..])));
    println!("{}", width(black_box("ab"), black_box(true)));
    println!("{}", replace(black_box(4), black_box(9)));
    shift(black_box(7), black_box(8));
    println!("{}", panic::catch_unwind(|| fail(black_box(2))).is_err());
    println!("{}", greet(black_box(""), black_box(1)));
}
