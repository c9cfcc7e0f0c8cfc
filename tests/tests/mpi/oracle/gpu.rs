//! Jobs with GPU memory, on the stand-ins of `programs/gpu/`.

use crate::{BIN, each, file_that_picks};
use colltune_tests::{Host, Launch, Outcome, compile_with};
use colltune_tunefmt::NATIVE;
use std::{collections::BTreeSet, fs, io::ErrorKind, os::unix::fs::symlink};

#[derive(Clone, Copy, Debug)]
enum GpuMaker {
    Nvidia,
    Amd,
}

fn job(maker: GpuMaker, ranks: u32, words: &str) -> Launch {
    let (flag, name) = [("-DNVIDIA", "libcuda.so.1"), ("-DAMD", "libhsa-runtime64.so.1")][maker as usize];
    let built = compile_with(Some(Host::Mpich), "gpu/stand_in.c", &[flag, "-shared", "-fPIC", "-Wl,--no-as-needed"]);
    // A driver is known by its file's name.
    let driver = built.with_extension("named").join(name);
    fs::create_dir_all(driver.parent().unwrap()).unwrap();
    if let Err(error) = symlink(built, &driver) {
        assert_eq!(error.kind(), ErrorKind::AlreadyExists);
    }
    let program = compile_with(Some(Host::Mpich), "gpu/mixed.c", &[driver.to_str().unwrap()]);
    Launch::executable(Host::Mpich, ranks, program).args(words.split(' '))
}

/// The presets that ran in the cells for ordinary memory, and in those for a GPU's.
fn presets_by_memory(outcome: &Outcome) -> [BTreeSet<String>; 2] {
    let usage = outcome.summary().usage;
    [false, true].map(|is_gpu| {
        usage.iter().filter(|usage| usage.cell.variant.gpu_memory == is_gpu).map(|usage| usage.preset.clone()).collect()
    })
}

/// `GPU_CALLS` makes it longer.
#[test]
fn every_preset_serves_ranks_and_calls_that_differ_in_their_memory() {
    let jobs = [(GpuMaker::Nvidia, 2, 600), (GpuMaker::Amd, 2, 600), (GpuMaker::Nvidia, 3, 90), (GpuMaker::Amd, 4, 90)];
    each(jobs, |(maker, ranks, steps)| {
        let steps = std::env::var("GPU_CALLS").unwrap_or(steps.to_string());
        job(maker, ranks, &format!("all {steps}")).shuffled(1).time_limit(600).run().passed_silently().left_the_host();
    });
}

#[test]
fn pinned_memory_counts_as_ordinary_and_one_device_puts_all_ranks_in_its_cell() {
    each([(GpuMaker::Nvidia, 64), (GpuMaker::Amd, 64), (GpuMaker::Nvidia, 1 << 19)], |(maker, bytes)| {
        let run =
            |kinds| presets_by_memory(&job(maker, 2, &format!("{kinds} {bytes} 300")).racing().run().passed_silently());
        let [ordinary, on_device] = run("ph");
        assert!(ordinary.len() > 1 && on_device.is_empty(), "{ordinary:?} {on_device:?}");
        let [ordinary, on_device] = run("hd");
        assert!(ordinary.is_empty() && on_device.len() > 1, "{ordinary:?} {on_device:?}");
    });
}

#[test]
fn a_repeated_call_is_asked_about_anew() {
    each([GpuMaker::Nvidia, GpuMaker::Amd], |maker| {
        let job = job(maker, 2, "rh 64 20").env("I_MPI_ADJUST_ALLREDUCE", "shm-direct-8k");
        let [ordinary, on_device] = presets_by_memory(&job.run().passed_silently());
        assert!(ordinary.union(&on_device).eq(["shm-direct-8k"]), "{ordinary:?} {on_device:?}");
    });
}

#[test]
fn a_file_for_ordinary_memory_stages_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let file = file_that_picks(directory.path(), "allreduce", "shm-direct-8k");
    let outcome = job(GpuMaker::Nvidia, 2, "hd 524288 5").env(BIN, file).run().passed().stayed_native();
    assert_eq!(outcome.calls("allreduce"), 5);
}

#[test]
fn with_slow_copies_device_memory_keeps_native() {
    let outcome =
        job(GpuMaker::Nvidia, 2, "dd 64 2000").env("STAND_IN_SLOW_COPIES", "1").racing().run().passed_silently();
    let cells = outcome.dump("raced.dat").cells;
    assert!(cells.iter().all(|(key, cell)| key.variant.gpu_memory && cell.preset() == NATIVE), "{cells:?}");
    assert!(cells.values().any(|cell| cell.evidence.len() > 1), "{cells:?}");
}
