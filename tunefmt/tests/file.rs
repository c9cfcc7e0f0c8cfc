//! The envelope, and writing by rename.

mod generate;

use colltune_tunefmt::*;
use generate::{any_file, cell, file};
use proptest::prelude::*;
use std::fs;

fn sample() -> TuningFile {
    file(1, [(8, cell(&[(NATIVE, 900), ("shm", 300)]))])
}

/// A sound envelope around any payload.
fn sealed(payload: &[u8]) -> Vec<u8> {
    let body = [b"COLLTUNE", &1u32.to_le_bytes()[..], &(payload.len() as u64).to_le_bytes(), payload].concat();
    [body.as_slice(), &crc32fast::hash(&body).to_le_bytes()].concat()
}

proptest! {
    #[test]
    fn a_file_survives_its_binary_and_json_forms(file in any_file()) {
        prop_assert_eq!(&TuningFile::from_bytes(&file.to_bytes()).unwrap(), &file);
        prop_assert_eq!(serde_json::from_str::<TuningFile>(&serde_json::to_string(&file).unwrap()).unwrap(), file);
    }

    #[test]
    fn altered_contents_under_a_right_checksum_never_panic(file in any_file(), at: prop::sample::Index, byte: u8) {
        let bytes = file.to_bytes();
        let mut payload = bytes[20..bytes.len() - 4].to_vec();
        *at.get_mut(&mut payload) = byte;
        match TuningFile::from_bytes(&sealed(&payload)) {
            Ok(mut read) => {
                read.decide();
                prop_assert_eq!(TuningFile::from_bytes(&read.to_bytes()).unwrap(), read);
            }
            Err(cause) => prop_assert!(matches!(&cause, Cause::Damaged(text) if !text.contains('\n'))),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn every_flipped_bit_is_refused(file in any_file()) {
        let mut bytes = file.to_bytes();
        for bit in 0..bytes.len() * 8 {
            bytes[bit / 8] ^= 1 << (bit % 8);
            prop_assert!(TuningFile::from_bytes(&bytes).is_err(), "bit {bit}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_called_cut() {
    let bytes = sample().to_bytes();
    for length in 1..bytes.len() {
        assert!(matches!(TuningFile::from_bytes(&bytes[..length]), Err(Cause::Cut { .. })), "{length}");
    }
}

#[test]
fn each_refusal_names_the_file_and_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("bad.dat");
    let good = sample().to_bytes();
    let with = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    assert!(TuningFile::read(&path).unwrap_err().to_string().ends_with("bad.dat: the file is missing"));
    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (b"#!/bin/sh".to_vec(), "not a colltune tuning file"),
        (summary::RunSummary::default().to_bytes(), "not a colltune tuning file, but a run summary"),
        (with(8, 4), "version 4 is newer"),
        (with(19, 1), "past the limit of 256 MiB"),
        (with(15, 1), "cut short"),
        (with(30, 0), "checksum"),
        ([good.as_slice(), b"\n"].concat(), "past its declared end"),
    ] {
        fs::write(&path, bytes).unwrap();
        let message = TuningFile::read(&path).unwrap_err().to_string();
        assert!(message.contains("bad.dat: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn huge_length_fields_and_deep_nesting_are_refused() {
    let deep = [b"\x81\xa1x".as_slice(), &[0x91; 100_000], &[0]].concat();
    assert!(summary::RunSummary::ENVELOPE.from_bytes::<summary::RunSummary>(&resealed(&deep)).is_err());
    for payload in [b"\x81\xa5cells\xdd\xff\xff\xff\xff".as_slice(), b"\x81\xa8platform\x81\xa3cpu\xdb\xff\xff\xff\xff"]
    {
        assert!(matches!(TuningFile::from_bytes(&sealed(payload)), Err(Cause::Damaged(_))));
    }
}

/// As [`sealed`], for a summary, whose reader skips fields that it does not know.
fn resealed(payload: &[u8]) -> Vec<u8> {
    let body = [b"COLLSUMM", &sealed(payload)[8..20 + payload.len()]].concat();
    [body.as_slice(), &crc32fast::hash(&body).to_le_bytes()].concat()
}

#[test]
fn slips_in_hand_edited_json_are_named() {
    let cell = |bytes| format!(r#"{{"collective":"bcast","ranks":2,"nodes":1,"ranks_per_node":2,"bytes":{bytes}}}"#);
    for (json, complaint) in [
        (format!(r#"{{"cells":[{},{}]}}"#, cell(64), cell(100)), "two cells cover bcast on 2 ranks at 64-127 bytes"),
        (r#"{"rules":[{"collective":"bcast","preset":"ring","max_byte":9}]}"#.into(), "unknown field `max_byte`"),
    ] {
        let message = serde_json::from_str::<TuningFile>(&json).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn an_unwritable_path_is_found_beforehand_and_a_check_leaves_nothing_behind() {
    let dir = tempfile::tempdir().unwrap();
    assert!(check_writable(dir.path().join("learned/out.dat")).unwrap_err().to_string().contains("learned is missing"));
    assert!(check_writable(dir.path()).is_err() && check_writable(dir.path().join("new/")).is_err());
    check_writable(dir.path().join("out.dat")).unwrap();
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    #[test]
    fn a_write_replaces_the_file_behind_a_link_and_keeps_its_permissions() {
        let dir = tempfile::tempdir().unwrap();
        let (link, target, old) = (dir.path().join("link"), dir.path().join("target"), dir.path().join("old"));
        symlink("target", &link).unwrap();
        write_atomically(&link, b"first").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        fs::hard_link(&target, &old).unwrap();
        write_atomically(&link, b"second").unwrap();

        assert!(link.is_symlink());
        assert_eq!([&old, &target].map(|path| fs::read_to_string(path).unwrap()), ["first", "second"]);
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_pipe_is_written_to_and_not_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let pipe = dir.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        check_writable(&pipe).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| sample().write(&pipe).unwrap());
            assert_eq!(TuningFile::read(&pipe).unwrap(), sample());
        });
        assert!(pipe.metadata().unwrap().file_type().is_fifo());
    }
}
