//! The sizes and layouts of datatypes: from the table for predefined ones, and from the host for the rest.

use crate::abi::DATATYPES;
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::Comm;
use crate::predefined::PredefinedTypes;
use crate::typemap::{Description, Placement};

impl Host {
    /// Must follow `MPI_Init` and precede any look at a call's buffers. `private` returns its errors as codes.
    pub fn learn_datatypes(&self, private: Comm) {
        self.prepare_typemaps(private);
        let mut table = PredefinedTypes::new();
        for &(family, handle) in DATATYPES {
            // A host built without Fortran lacks those types.
            let Some(handle) = handle.resolve(self.abi, self.library).filter(|&handle| self.can_pack(handle)) else {
                continue;
            };
            if let Some(size @ 1..) = self.size_of_derived_type(handle) {
                table.add(handle, family, size, self.extent(handle) as u64, self.true_bounds(handle).1);
            }
        }
        self.predefined_types.get_or_init(|| table);
    }

    /// The bytes in one element. `None` for the null type.
    #[inline(always)]
    pub(crate) fn size_of_type(&self, handle: usize) -> Option<u64> {
        match self.predefined(handle) {
            Some(predefined) => Some(predefined.size),
            None => self.size_of_derived_type(handle),
        }
    }

    #[inline(never)]
    fn size_of_derived_type(&self, handle: usize) -> Option<u64> {
        if !self.is_object(handle, self.constants.datatype_null) {
            return None;
        }
        let mut size = 0u64;
        // SAFETY: it takes a datatype and a place for an `MPI_Count`.
        let code = unsafe { call!(self.functions.Type_size_x, handle, &raw mut size) };
        if code == 0 { Some(size) } else { None }
    }

    /// `None` where [`Host::describe`] has none.
    #[inline(always)]
    pub(crate) fn description_of(&self, handle: usize) -> Option<Description> {
        match self.predefined(handle) {
            Some(predefined) if predefined.is_dense => {
                let size = predefined.size;
                Some(Description {
                    size,
                    extent: size as i64,
                    placement: Placement::Dense { offset: 0 },
                    matches_bytes: true,
                    is_packed_whole: false,
                })
            }
            _ => self.describe(handle),
        }
    }

    pub(crate) fn extent(&self, handle: usize) -> i64 {
        let (mut lower_bound, mut extent) = (0i64, 0i64);
        // SAFETY: it takes places for `MPI_Count`s.
        unsafe { must!(self, Type_get_extent_x, handle, &raw mut lower_bound, &raw mut extent) };
        extent
    }

    /// Where an element's data starts, relative to its address, and how far it reaches from there.
    pub(crate) fn true_bounds(&self, handle: usize) -> (i64, u64) {
        let (mut lower_bound, mut extent) = (0i64, 0u64);
        // SAFETY: it takes places for `MPI_Count`s.
        unsafe { must!(self, Type_get_true_extent_x, handle, &raw mut lower_bound, &raw mut extent) };
        (lower_bound, extent)
    }
}
