// A threaded Rust program. Workers write lines of a log and parse them into records. They send those to the
// main thread, which keeps each user's latest, so most blocks are freed by another thread than their own.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::mpsc;
use std::thread;

const WORKERS: u64 = 4;
const BATCHES: usize = 600;
const LINES_IN_BATCH: usize = 250;

struct Record {
    path: Vec<String>,
    fields: HashMap<String, String>,
}

fn write_line(random: &mut u64) -> String {
    let mut below = |limit: u64| {
        *random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (*random >> 33) % limit
    };
    format!(
        "/shop/{}/item/{} user=u{} status={} seconds={:.3}",
        below(40),
        below(100_000),
        below(5_000),
        [200, 200, 304, 404, 500][below(5) as usize],
        below(90_000) as f64 / 7e4
    )
}

fn parse(line: &str) -> Record {
    let (path, fields) = line.split_once(' ').unwrap();
    Record {
        path: path.split('/').skip(1).map(str::to_uppercase).collect(),
        fields: fields
            .split(' ')
            .filter_map(|field| field.split_once('='))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
    }
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel::<Vec<Record>>(16);
    for mut random in 0..WORKERS {
        let sender = sender.clone();
        thread::spawn(move || {
            for _ in 0..BATCHES {
                sender.send((0..LINES_IN_BATCH).map(|_| parse(&write_line(&mut random))).collect()).unwrap();
            }
        });
    }
    drop(sender);

    let mut latest: HashMap<String, VecDeque<Record>> = HashMap::new();
    let mut seconds: BTreeMap<String, f64> = BTreeMap::new();
    for record in receiver.iter().flatten() {
        *seconds.entry(record.path[..2].join("/")).or_default() += record.fields["seconds"].parse::<f64>().unwrap();
        let records = latest.entry(record.fields["user"].clone()).or_default();
        records.push_front(record);
        records.truncate(8);
    }
    println!("{} users in {} shops", latest.len(), seconds.len());
}
