//! Fortran's functions that set an attribute. Unlike the others, they do not go through the host's C functions.

use colltune_host::library::foreign_definition;
use colltune_host::{call_with_words, self_attributes};
use std::sync::OnceLock;

macro_rules! setters {
    ($($name:literal)+) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn set(comm: *const i32, key: *const i32, value: usize, error: *const i32) {
                static FUNCTION: OnceLock<Option<usize>> = OnceLock::new();
                let function = FUNCTION.get_or_init(|| foreign_definition($name)).expect("a caller links the bindings");
                // SAFETY: the application's arguments are passed on as they came. `use mpi_f08` may give no error's place.
                unsafe {
                    call_with_words!(function, comm, key, value, error);
                    if error.is_null() || *error == 0 {
                        self_attributes::note_set_in_fortran(*comm, *key);
                    }
                }
            }
        };
    )+};
}

setters!("mpi_comm_set_attr_" "mpi_comm_set_attr_f08_" "mpi_attr_put_");
