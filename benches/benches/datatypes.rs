//! Packing and unpacking derived datatypes beside `memcpy`, in GB/s of packed bytes on one core; or with a libmpi, the
//! nanoseconds that it takes to learn a type from that host.
//!
//!     cargo bench -p colltune-benches --bench datatypes [-- LIBMPI]
//!
//! Data moves in pieces, to and from one buffer that stays in the cache, as it does through a ring.
#![allow(unsafe_code)]

use colltune_host::{Host, constructor_numbers, driver, library::Library};
use colltune_shm::{Data, MapSequence, Span, TypeLayout, TypeMap};
use std::{env, hint::black_box, time::Instant};

/// The bytes of a message and of its pieces.
const COLUMNS: [(usize, usize); 4] = [(16 << 10, 56), (16 << 10, 8 << 10), (256 << 10, 32 << 10), (16 << 20, 32 << 10)];
const BYTES_IN_A_TIMING: usize = 16 << 20;
const TIMINGS: usize = 7;

fn median(mut timing: impl FnMut() -> f64) -> f64 {
    let mut times: Vec<_> = (0..TIMINGS).map(|_| timing()).collect();
    times.sort_by(f64::total_cmp);
    times[TIMINGS / 2]
}

/// The loops are counts and strides, innermost first.
fn nest(run: usize, loops: &[(usize, usize)]) -> TypeMap {
    let mut map = TypeMap::run(run);
    for &(count, stride) in loops {
        map.repeat(count, stride as isize).unwrap();
    }
    map
}

/// Ascending blocks of 1 to `most` doubles, with gaps of 0 to 3.
fn scattered(bytes: usize, most: usize) -> Vec<(isize, usize)> {
    let (mut random, mut blocks, mut end, mut total) = (fastrand::Rng::with_seed(1), Vec::new(), 0, 0);
    while total < bytes {
        let (start, count) = (end + random.usize(..4), random.usize(1..=most));
        blocks.push((8 * start as isize, count));
        (end, total) = (start + count, total + 8 * count);
    }
    blocks
}

/// A struct of three doubles, an unsent one, and an `int`, in 40 bytes.
fn particle() -> TypeMap {
    let (mut members, mut id) = (MapSequence::default(), TypeMap::run(4));
    id.shift(32);
    members.push(&TypeMap::run(24)).unwrap();
    members.push(&id).unwrap();
    members.finish().unwrap()
}

/// `make` gives a map of at least so many bytes, or None for plain memory.
fn print_rates(name: &str, make: impl Fn(usize) -> Option<TypeMap>) {
    let mut row = format!("{name:32}");
    for (bytes, piece) in COLUMNS {
        let map = make(bytes);
        let reach = map.as_ref().map_or(bytes, |map| map.bounds().1 as usize);
        assert!(map.as_ref().is_none_or(|map| map.size() >= bytes && map.bounds().0 >= 0));
        let (mut memory, mut ring) = (vec![1u8; reach], vec![1u8; piece]);
        let (memory, ring) = (Span::of_bytes(&mut memory), Data::from(Span::of_bytes(&mut ring)));
        let layout = map.map(|map| TypeLayout::new(map, reach as isize));
        // SAFETY: the memory covers the map's bounds, and the bytes lie in its first element.
        let data = layout.as_ref().map_or(memory.into(), |map| unsafe { Data::laid_out(memory.address(), map, bytes) });
        for is_packing in [true, false] {
            let nanoseconds = median(|| {
                let start = Instant::now();
                for _ in 0..BYTES_IN_A_TIMING / bytes {
                    for offset in (0..bytes).step_by(piece) {
                        let len = piece.min(bytes - offset);
                        let (data, ring) = black_box((data.slice(offset, len), ring.slice(0, len)));
                        if is_packing { ring.copy_from(data) } else { data.copy_from(ring) }
                    }
                }
                start.elapsed().as_nanos() as f64
            });
            row += &format!("{:8.1}", BYTES_IN_A_TIMING as f64 / nanoseconds);
        }
    }
    println!("{row}");
}

fn time_copies() {
    let headings = COLUMNS.map(|(bytes, piece)| format!("{:>16}", format!("{} KiB/{piece}", bytes >> 10)));
    println!("{:32}{}\n{:32}{}", "message/bytes in a piece", headings.concat(), "GB/s", "    pack  unpack".repeat(4));
    print_rates("memcpy", |_| None);
    for (run, stride) in [(4, 8), (8, 16), (12, 16), (16, 32), (24, 32), (32, 64), (64, 128), (960, 1024)] {
        let name = format!("vector, {run} of every {stride} bytes");
        print_rates(&name, |bytes| Some(nest(run, &[(bytes.div_ceil(run), stride)])));
    }
    print_rates("subarray, rows of 128 bytes", |bytes| Some(nest(128, &[(16, 256), (bytes / 2048, 8192)])));
    print_rates("transposed doubles, 128 rows", |bytes| Some(nest(8, &[(128, bytes / 128 + 64), (bytes / 1024, 8)])));
    print_rates("structs of 24 and 4 bytes", |bytes| particle().indexed(40, [(0, bytes.div_ceil(28))].into_iter()));
    print_rates("indexed, single doubles", |bytes| TypeMap::run(8).indexed(8, scattered(bytes, 1).iter().copied()));
    print_rates("indexed, 1 to 8 doubles", |bytes| TypeMap::run(8).indexed(8, scattered(bytes, 8).iter().copied()));
}

/// Calls a function of the host.
fn call(name: &str, words: &[usize]) {
    type SevenWords = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> i32;
    let address = Library::find().and_then(|library| library.function(&format!("PMPI_{name}"))).expect(name);
    let [a, b, c, d, e, f, g] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    // SAFETY: each caller gives the function its arguments, and a C function ignores further ones.
    assert_eq!(unsafe { std::mem::transmute::<usize, SevenWords>(address)(a, b, c, d, e, f, g) }, 0);
}

/// Times the first description of new types, and a later one, a batch at a time to keep the clock's own cost out.
fn print_times(host: &Host, name: &str, constructor: &str, arguments: &[usize]) {
    const TYPES: usize = 1024;
    // Many long lists at once would grow and shrink the heap, which one made for a call does not.
    let batch = if constructor.contains("indexed") { 1 } else { 16 };
    let time = |earlier_descriptions: usize| {
        let mut nanoseconds = 0;
        for _ in 0..TYPES / batch {
            let mut handles = vec![0usize; batch];
            for handle in &mut handles {
                call(constructor, &[arguments, &[&raw mut *handle as usize]].concat());
                call("Type_commit", &[&raw mut *handle as usize]);
                for _ in 0..earlier_descriptions {
                    host.describe(*handle);
                }
            }
            let start = Instant::now();
            for &handle in &handles {
                assert!(black_box(host.describe(handle)).is_some());
            }
            nanoseconds += start.elapsed().as_nanos();
            for handle in &mut handles {
                call("Type_free", &[&raw mut *handle as usize]);
            }
        }
        nanoseconds as f64 / TYPES as f64
    };
    println!("{name:32}{:8.0}{:8.0}", median(|| time(0)), median(|| time(10)));
}

fn time_descriptions(libmpi: &str) {
    driver::load(libmpi.as_ref()).unwrap();
    let mpi = driver::Mpi::start().expect("a known host");
    let host = mpi.host;
    host.prepare_typemaps(host.duplicate_world());
    let word = host.constants.int64_t;
    let order = constructor_numbers(host.abi).find(|number| number.0 == "MPI_ORDER_C").unwrap().1 as usize;
    let address = |list: &[i32]| list.as_ptr() as usize;

    println!("{:32}     new   again", format!("ns on {} {}", host.name, host.version));
    print_times(host, "contiguous", "Type_contiguous", &[1 << 20, word]);
    print_times(host, "vector", "Type_vector", &[4096, 120, 128, word]);
    let array = [3, address(&[64; 3]), address(&[32; 3]), address(&[8; 3]), order, word];
    print_times(host, "subarray of 3 dimensions", "Type_create_subarray", &array);
    let blocks = &scattered(1 << 20, 8)[..1000];
    let (starts, counts): (Vec<_>, Vec<_>) = blocks.iter().map(|&(at, count)| (at as i32 / 8, count as i32)).unzip();
    print_times(host, "indexed, 1000 blocks", "Type_indexed", &[1000, address(&counts), address(&starts), word]);
    print_times(host, "indexed_block, 1000 blocks", "Type_create_indexed_block", &[1000, 1, address(&starts), word]);
    mpi.finish();
}

fn main() {
    match env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(libmpi) => time_descriptions(&libmpi),
        None => time_copies(),
    }
}
