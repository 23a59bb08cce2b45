// A global allocator that owes nothing to malloc, or with `--cfg counting` one that wraps it.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Bump;
static mut ARENA: [u128; 1 << 20] = [0; 1 << 20];
static USED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Bump {
    #[cfg_attr(out_of_line, inline(never))]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let offset = USED.fetch_add((layout.size() + 63) & !63, Relaxed);
        if cfg!(counting) {
            return System.alloc(layout);
        }
        (std::ptr::addr_of_mut!(ARENA) as *mut u8).add(offset)
    }

    #[cfg_attr(out_of_line, inline(never))]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        FREED.fetch_add(block as usize & 1 | layout.size(), Relaxed);
        if cfg!(counting) {
            System.dealloc(block, layout);
        }
    }
}

#[global_allocator]
static ALLOCATOR: Bump = Bump;

fn keep<T>(value: &[T]) {
    unsafe { std::ptr::read_volatile(&value.as_ptr()) };
}

#[inline(never)]
fn fill_cache() {
    for _ in 0..1000 {
        keep(vec![1u8; 1000].leak());
    }
    keep(vec![0u8; 234].leak());
}

#[inline(never)]
fn grow() {
    let mut numbers = vec![1u32; 10];
    keep(&numbers);
    numbers.reserve_exact(90);
    keep(numbers.leak());
}

#[inline(never)]
fn temporary() {
    for size in 1..100 {
        keep(&vec![1u8; size]);
    }
}

fn main() {
    fill_cache();
    grow();
    temporary();
    println!("{}", USED.load(Relaxed) > FREED.load(Relaxed));
}
