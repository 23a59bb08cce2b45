// A static map is reached only through a pointer into the middle of its block.
use std::collections::HashMap;
use std::sync::{mpsc, Mutex};

static NAMES: Mutex<Option<HashMap<u32, String>>> = Mutex::new(None);

fn main() {
    let (sender, receiver) = mpsc::channel();
    let worker = std::thread::spawn(move || (0..1000).for_each(|n| sender.send(n).unwrap()));
    *NAMES.lock().unwrap() = Some(receiver.iter().map(|n| (n, n.to_string())).collect());
    worker.join().unwrap();
    println!("done");
}
