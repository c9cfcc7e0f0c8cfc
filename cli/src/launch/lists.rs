//! Lists in which a launcher is told the ranks' variables, such as Slurm's `ALL,A=1` and Open MPI's `A=1;B`.

use super::system::files::os_str;
use std::{
    ffi::{OsStr, OsString},
    ops::Range,
};

pub const SLURM_LISTS: [&str; 2] = ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"];
/// Parameters of Open MPI. As variables, they start with `OMPI_MCA_`.
pub const OPEN_MPI_LIST: &str = "mca_base_env_list";
pub const OPEN_MPI_DELIMITER: &str = "mca_base_env_list_delimiter";

/// Each item's name, and the place of its value if it has one. Without a separator, the text is one item.
pub fn items(text: &[u8], separator: Option<u8>) -> Vec<(&[u8], Option<Range<usize>>)> {
    let (mut items, mut start) = (Vec::new(), 0);
    for item in text.split(|&byte| Some(byte) == separator) {
        items.push(match item.iter().position(|&byte| byte == b'=') {
            Some(equals) => (&item[..equals], Some(start + equals + 1..start + item.len())),
            None => (item, None),
        });
        start += item.len() + 1;
    }
    items
}

pub fn has_item(list: &OsStr, separator: u8, name: &str) -> bool {
    items(list.as_encoded_bytes(), Some(separator)).iter().any(|(found, _)| *found == name.as_bytes())
}

/// Where the list last gives a variable its value.
pub fn place_of_value(list: &OsStr, separator: u8, name: &str) -> Option<Range<usize>> {
    let named =
        items(list.as_encoded_bytes(), Some(separator)).into_iter().filter(|(found, _)| *found == name.as_bytes());
    named.filter_map(|(_, value)| value).next_back()
}

pub fn part(text: &OsStr, place: Range<usize>) -> &OsStr {
    os_str(&text.as_encoded_bytes()[place])
}

pub fn with_part_replaced(text: &OsStr, place: Range<usize>, new: &OsStr) -> OsString {
    [part(text, 0..place.start), new, part(text, place.end..text.len())].into_iter().collect()
}
