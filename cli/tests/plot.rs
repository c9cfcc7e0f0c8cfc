//! `plot`.

mod tuning;

use colltune_tunefmt::TuningFile;
use std::fs;
use tuning::{Desk, cell, key, sample};

fn svg(file: &TuningFile, options: &str) -> String {
    let desk = Desk::new();
    desk.save("b.dat", file);
    desk.run(&format!("plot b.dat -o out.svg {options}")).exits(0);
    fs::read_to_string(desk.path("out.svg")).unwrap()
}

#[test]
fn the_page_has_all_three_charts_unless_told_otherwise() {
    let page = svg(&sample(1), "");
    for words in ["Winner of each", "Gain of the winner", "Median time", "rabenseifner", "undecided", "Test CPU"] {
        assert!(page.contains(words), "{words}");
    }
    let page = svg(&sample(1), "--chart times -c bcast");
    assert!(page.contains("binomial") && !page.contains("Winner of each") && !page.contains("allreduce"));
}

#[test]
fn a_png_has_coloured_pixels() {
    let desk = Desk::new();
    desk.run("plot a.dat -o out.PNG --chart winners").exits(0);
    let bytes = std::io::Cursor::new(fs::read(desk.path("out.PNG")).unwrap());
    let mut reader = png::Decoder::new(bytes).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    assert!(
        pixels.chunks(3).filter(|pixel| pixel.iter().max().unwrap() - pixel.iter().min().unwrap() > 50).count()
            > 10_000
    );
}

#[test]
fn extreme_sizes_and_times_are_drawn() {
    let mut file = sample(1);
    file.cells.insert(key("allreduce", 4, 0), cell(20, &[("native", 0), ("ring", u64::MAX / 200)]));
    file.cells.insert(key("allreduce", 4, u64::MAX), cell(0, &[("native", 1)]));
    file.cells.insert(key("barrier", 4, 0), cell(20, &[("native", 900), ("tree", 0)]));
    file.cells.insert(key("scan", 4, 8), Default::default());
    let page = svg(&file, "");
    assert!(page.contains("any size") && !page.contains("NaN"));
}

#[test]
fn other_picture_formats_and_files_without_times_are_refused() {
    let desk = Desk::new();
    desk.run("plot a.dat -o out.pdf").refuses(".svg or .png");
    desk.write("job.sh", "export I_MPI_ADJUST_BCAST=1\n");
    desk.run("import job.sh -o rules.dat").exits(0);
    desk.run("plot rules.dat -o out.svg").refuses("no timings");
    assert!(!desk.path("out.svg").exists());
}

#[test]
fn each_winner_has_a_letter_in_its_cells_and_in_the_legend() {
    let page = svg(&sample(1), "--chart winners");
    // The legend is in the order of the names, and `shm-split` has three cells.
    assert_eq!(["A", "B"].map(|letter| page.matches(&format!("\n{letter}\n")).count()), [2, 4]);
}

#[test]
fn each_class_of_neighbours_is_drawn() {
    let mut file = sample(1);
    for neighbours in [2, 26] {
        file.cells.insert(key("neighbor_alltoall", 27, neighbours), cell(20, &[("native", 900), ("direct", 300)]));
    }
    let page = svg(&file, "");
    assert_eq!(["2-3 neighbours", "16-31 neighbours"].map(|label| page.matches(label).count()), [3, 3]);
}
