//! The library is built without MPI's headers, so its constants are held against them here.

use crate::each;
use colltune_host::abi::{Abi, DATATYPES, HANDLES, Handle, MpichDialect, NUMBERS, OPERATORS};
use colltune_tests::{Host, compile_with, paths};
use std::process::Command;

#[test]
fn every_constant_and_layout_is_that_of_the_hosts_header() {
    each(Host::ALL.into_iter().chain([Host::Mvapich]), |host| {
        let abi = match host {
            Host::OpenMpi | Host::OpenMpi5 => Abi::OpenMpi,
            Host::Abi => Abi::Standard,
            _ => Abi::Mpich,
        };
        let handles =
            HANDLES.iter().copied().chain(OPERATORS.map(|row| row.1)).chain(DATATYPES.iter().map(|row| row.1));
        let handles = handles.map(|Handle(name, mpich, symbol, standard)| {
            (format!("HANDLE({name}, {symbol:?})"), [mpich, 0, standard][abi as usize] as i64)
        });
        let numbers = NUMBERS.iter().map(|number| (format!("NUMBER({})", number.0), number.1[abi as usize]));
        let (questions, ours): (Vec<_>, Vec<_>) = handles.chain(numbers).unzip();

        let program = compile_with(Some(host), "abi.c", &[&format!("-DQUESTIONS={}", questions.join(" "))]);
        let output = Command::new(program).output().unwrap();
        let theirs: Vec<i64> = String::from_utf8_lossy(&output.stdout).lines().map(|n| n.parse().unwrap()).collect();
        assert_eq!(theirs.len(), ours.len(), "{output:?}");
        let wrong = (0..ours.len()).filter(|&i| ours[i] != theirs[i]);
        let wrong: Vec<_> =
            wrong.map(|i| format!("{} is {:#x}, not {:#x}", questions[i], theirs[i], ours[i])).collect();
        assert!(wrong.is_empty(), "{host}: {wrong:#?}");
    });
}

/// The cross-compiler holds each value against the header, so nothing has to run.
#[test]
#[ignore = "scripts/test-windows installs the headers, and runs it"]
fn every_constant_and_layout_is_that_of_the_header_on_windows() {
    each([("intel", MpichDialect::IntelOnWindows), ("msmpi", MpichDialect::Microsoft)], |(host, dialect)| {
        let mut source = String::from("#include <mpi.h>\n#include <stddef.h>\n#include <stdint.h>\n");
        for handle in HANDLES.iter().copied().chain(OPERATORS.map(|row| row.1)).chain(DATATYPES.iter().map(|row| row.1))
        {
            source += &match (handle.0, handle.in_mpich_family(dialect)) {
                (name, Some(value)) => format!("_Static_assert((uint32_t){name} == {value}, {name:?});\n"),
                (name, None) => format!("#ifdef {name}\n#error {name} exists\n#endif\n"),
            };
        }
        let constructors = colltune_host::constructor_numbers(Abi::Mpich);
        for (name, value) in NUMBERS.iter().map(|number| (number.0, number.1[0])).chain(constructors) {
            if (dialect, name) != (MpichDialect::Microsoft, "MPI_COMBINER_VALUE_INDEX") {
                source += &format!("_Static_assert((intptr_t)({name}) == {value}, {name:?});\n");
            }
        }
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        let mut compiler = Command::new(paths::repository("scripts/windows"));
        let output = compiler.args(["cc", host, "-fsyntax-only"]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    });
}
