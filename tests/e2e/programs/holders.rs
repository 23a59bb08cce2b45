// The ways in which Rust holds and loses memory.
#![allow(dead_code)]

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

struct Payload {
    data: Vec<u8>,
}

enum Expression {
    Number(i64),
    Sum { left: Box<Expression>, right: Box<Expression> },
}

struct Peer {
    other: RefCell<Option<Rc<Peer>>>,
    buffer: Vec<u8>,
}

struct Server {
    cache: HashMap<u32, Arc<Payload>>,
    names: Vec<String>,
    sorted: BTreeMap<u32, Box<Payload>>,
    formula: Option<Box<Expression>>,
}

static SERVER: Mutex<Option<Box<Server>>> = Mutex::new(None);
static mut SINK: usize = 0;

// Keeps the optimiser from removing a block.
fn touch<T>(pointer: *const T) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), pointer as usize) }
}

#[inline(never)]
fn parse() -> Payload {
    Payload { data: vec![0; 1000] }
}

#[inline(never)]
fn formula(depth: u32) -> Box<Expression> {
    Box::new(match depth {
        0 => Expression::Number(1),
        _ => Expression::Sum { left: formula(depth - 1), right: formula(depth - 1) },
    })
}

#[inline(never)]
fn lose_payload() {
    touch(Box::into_raw(Box::new(parse())));
}

#[inline(never)]
fn lose_peers() {
    let first = Rc::new(Peer { other: RefCell::new(None), buffer: vec![0; 500] });
    let second = Rc::new(Peer { other: RefCell::new(Some(first.clone())), buffer: vec![0; 500] });
    *first.other.borrow_mut() = Some(second);
    touch(Rc::as_ptr(&first));
}

#[inline(never)]
fn run() {
    let mut server = Box::new(Server {
        cache: HashMap::new(),
        names: Vec::new(),
        sorted: BTreeMap::new(),
        formula: Some(formula(6)),
    });
    for key in 0..600 {
        server.cache.insert(key, Arc::new(parse()));
    }
    for key in 0..100 {
        server.names.push("n".repeat(300));
        server.sorted.insert(key, Box::new(parse()));
    }
    *SERVER.lock().unwrap() = Some(server);
    for _ in 0..30 {
        lose_payload();
        lose_peers();
    }
    touch(std::ptr::null::<u8>());
}

// A stale pointer would keep a lost block alive.
#[inline(never)]
fn clear_stack() {
    let mut below = [1u8; 1 << 15];
    for byte in below.iter_mut() {
        unsafe { std::ptr::write_volatile(byte, 0) }
    }
}

fn main() {
    run();
    clear_stack();
}
