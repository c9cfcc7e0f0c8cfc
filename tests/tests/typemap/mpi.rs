//! An MPI that is loaded at run time, called as an application calls it.

use colltune_host::abi::{DATATYPES, Handle};
use colltune_host::{Comm, Host, constructor_numbers, driver, library::Library};
use std::ffi::OsStr;

pub const LONG_DOUBLE_INT: Handle = Handle("MPI_LONG_DOUBLE_INT", 0x8c00_0004, "ompi_mpi_longdbl_int", 0x22d);

/// An argument of a type's constructor.
#[derive(Clone, Copy, Debug)]
pub enum Given<'a> {
    Word(isize),
    Type(usize),
    Integers(&'a [isize]),
    /// These are `int`s, except in a `_c` form.
    Counts(&'a [isize]),
    Addresses(&'a [isize]),
    Types(&'a [usize]),
}

pub struct LoadedMpi {
    pub host: &'static Host,
    pub is_threaded: bool,
    library: Library,
    /// Its errors come back as codes.
    forgiving: Comm,
}

fn code_of(library: Library, name: &str, words: &[usize]) -> i32 {
    type TenWords = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize) -> i32;
    let address = library.function(&format!("PMPI_{name}")).expect(name);
    let [a, b, c, d, e, f, g, h, i, j] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    // SAFETY: the tests give each function its arguments, and a C function ignores further ones.
    unsafe { std::mem::transmute::<usize, TenWords>(address)(a, b, c, d, e, f, g, h, i, j) }
}

impl LoadedMpi {
    pub fn start(libmpi: &OsStr, is_threaded: bool) -> Self {
        driver::load(libmpi).unwrap();
        let (host, library) = (Host::find().unwrap(), Library::find().unwrap());
        let constants = &host.constants;
        let (level, mut provided) = (if is_threaded { constants.thread_multiple } else { constants.thread_single }, 0);
        assert_eq!(code_of(library, "Init_thread", &[0, 0, level as usize, &raw mut provided as usize]), 0);
        assert_eq!(provided, level);
        let forgiving = host.duplicate_world();
        host.prepare_typemaps(forgiving);
        Self { host, is_threaded, library, forgiving }
    }

    pub fn has(&self, name: &str) -> bool {
        self.library.function(&format!("PMPI_{name}")).is_some()
    }

    pub fn call(&self, name: &str, words: &[usize]) {
        assert_eq!(code_of(self.library, name, words), 0, "{name}");
    }

    /// Whether the host's argument checks let a type through. No element is packed, which an unchecked one may not survive.
    pub fn takes(&self, handle: usize) -> bool {
        let (mut nothing, mut position) = ([0u8; 2], 0i32);
        let (at, position) = (nothing.as_mut_ptr() as usize, &raw mut position as usize);
        code_of(self.library, "Pack", &[at, 0, handle, at + 1, 1, position, self.forgiving.word()]) == 0
    }

    pub fn named(&self, name: &str) -> usize {
        let mut handles = DATATYPES.iter().map(|row| row.1).chain([LONG_DOUBLE_INT]);
        let Handle(_, mpich, symbol, standard) = handles.find(|handle| handle.0 == name).expect(name);
        [mpich, self.library.data(symbol).unwrap_or(0), standard][self.host.abi as usize]
    }

    pub fn number(&self, name: &str) -> isize {
        constructor_numbers(self.host.abi).find(|number| number.0 == name).expect(name).1 as isize
    }

    /// Calls `MPI_Type_<constructor>`. The type is not committed.
    pub fn construct(&self, constructor: &str, arguments: &[Given<'_>]) -> usize {
        let (mut shorts, mut words, mut handle) = (Vec::<Vec<i32>>::new(), Vec::new(), 0usize);
        let mut short = |list: Vec<i32>| {
            shorts.push(list);
            shorts[shorts.len() - 1].as_ptr() as usize
        };
        for &argument in arguments {
            words.push(match argument {
                Given::Word(word) => word as usize,
                Given::Type(handle) => handle,
                Given::Counts(list) if constructor.ends_with("_c") => list.as_ptr() as usize,
                Given::Counts(list) | Given::Integers(list) => short(list.iter().map(|&n| n as i32).collect()),
                Given::Addresses(list) => list.as_ptr() as usize,
                Given::Types(list) if self.host.constants.handle_bytes == 8 => list.as_ptr() as usize,
                Given::Types(list) => short(list.iter().map(|&handle| handle as i32).collect()),
            });
        }
        words.push(&raw mut handle as usize);
        self.call(&format!("Type_{constructor}"), &words);
        handle
    }

    pub fn commit(&self, mut handle: usize) -> usize {
        self.call("Type_commit", &[&raw mut handle as usize]);
        handle
    }

    pub fn free(&self, mut handle: usize) {
        self.call("Type_free", &[&raw mut handle as usize]);
    }

    pub fn extent(&self, handle: usize) -> isize {
        let (mut lower_bound, mut extent) = (0isize, 0isize);
        self.call("Type_get_extent_x", &[handle, &raw mut lower_bound as usize, &raw mut extent as usize]);
        extent
    }
}
