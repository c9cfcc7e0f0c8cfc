//! Follows the attributes of `MPI_COMM_SELF`, whose callbacks `MPI_Finalize` runs.

use crate::export::forward;
use colltune_host::self_attributes::{note_deleted, note_set};

export!("Comm_set_attr", 3, true, |entry, words| noted(forward(entry, words), note_set, words));
export!("Attr_put", 3, true, |entry, words| noted(forward(entry, words), note_set, words));
export!("Comm_delete_attr", 2, true, |entry, words| noted(forward(entry, words), note_deleted, words));
export!("Attr_delete", 2, true, |entry, words| noted(forward(entry, words), note_deleted, words));

fn noted(code: i32, note: fn(usize, i32), words: &[usize]) -> i32 {
    if code == 0 {
        note(words[0], words[1] as i32);
    }
    code
}
