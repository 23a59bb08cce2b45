// Each function fills a container of the standard library with the program's own type, and keeps it.
use std::collections::{BTreeSet, HashSet};
use std::fmt;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id(u64);

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0, out)
    }
}

static mut KEPT: usize = 0;

fn keep<T>(value: T) {
    let address = Box::into_raw(Box::new(value)) as usize;
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(KEPT), address) }
}

const COUNT: u64 = 50_000;

#[inline(never)]
fn fill_vector() {
    let mut all = Vec::new();
    for i in 0..COUNT {
        all.push(Id(i))
    }
    keep(all)
}

#[inline(never)]
fn fill_hash_set() {
    keep((0..COUNT).map(Id).collect::<HashSet<_>>())
}

#[inline(never)]
fn fill_tree() {
    keep((0..COUNT).map(Id).collect::<BTreeSet<_>>())
}

#[inline(never)]
fn fill_copies() {
    let first = vec![Id(7); COUNT as usize];
    keep(first.to_vec());
    keep(first)
}

#[inline(never)]
fn fill_strings() {
    for i in 0..COUNT {
        keep(Id(i).to_string())
    }
}

fn main() {
    fill_vector();
    fill_hash_set();
    fill_tree();
    fill_copies();
    fill_strings();
}
