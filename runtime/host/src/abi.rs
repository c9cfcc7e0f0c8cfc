//! What differs among the three ABIs. A test holds every value here against each host's real `mpi.h`.

use crate::functions::call;
use crate::library::Library;
use colltune_shm::Operator;
use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// MPICH and its family: Intel MPI, MVAPICH, Cray MPICH, Microsoft MPI.
    Mpich,
    OpenMpi,
    /// The standard ABI of MPI 5.
    Standard,
}

impl Abi {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mpich => "MPICH",
            Self::OpenMpi => "Open MPI",
            Self::Standard => "MPI 5 standard",
        }
    }
}

pub(crate) const STANDARD_FILE_NULL: usize = 0x118;

/// A predefined handle: its name, MPICH's value, Open MPI's symbol and the standard ABI's value.
#[derive(Clone, Copy)]
pub struct Handle(pub &'static str, pub usize, pub &'static str, pub usize);

impl Handle {
    pub(crate) fn resolve(self, abi: Abi, library: Library) -> Option<usize> {
        match abi {
            Abi::Mpich => self.in_mpich_family(MpichDialect::of(library)),
            Abi::OpenMpi => library.data(self.2),
            Abi::Standard => Some(self.3),
        }
    }

    /// None if that host has no such handle.
    pub fn in_mpich_family(self, dialect: MpichDialect) -> Option<usize> {
        let find_in = |table: &[(&str, usize)]| table.iter().find(|(name, _)| *name == self.0).map(|&(_, value)| value);
        let on_windows = find_in(&WINDOWS_HANDLES).unwrap_or(self.1);
        match dialect {
            MpichDialect::Linux => Some(self.1),
            MpichDialect::IntelOnWindows => Some(on_windows),
            MpichDialect::Microsoft if self.0.starts_with("MPI_CXX_") => None,
            MpichDialect::Microsoft => Some(find_in(&MICROSOFT_HANDLES).unwrap_or(on_windows)),
        }
    }
}

/// Hosts of MPICH's family differ in some datatypes' handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpichDialect {
    Linux,
    IntelOnWindows,
    Microsoft,
}

impl MpichDialect {
    pub fn of(library: Library) -> Self {
        if !cfg!(windows) {
            Self::Linux
        } else if library.function("MSMPI_Get_version").is_some() {
            Self::Microsoft
        } else {
            Self::IntelOnWindows
        }
    }
}

/// A handle holds the size of its type, and these types are shorter on Windows.
const WINDOWS_HANDLES: [(&str, usize); 4] = [
    ("MPI_LONG", 0x4c00_0407),
    ("MPI_UNSIGNED_LONG", 0x4c00_0408),
    ("MPI_WCHAR", 0x4c00_020e),
    ("MPI_LONG_DOUBLE", 0x4c00_080c),
];

/// Microsoft MPI numbers the types that MPI 2.2 and 3 added in its own way.
const MICROSOFT_HANDLES: [(&str, usize); 14] = [
    ("MPI_INT8_T", 0x4c00_0133),
    ("MPI_INT16_T", 0x4c00_0234),
    ("MPI_INT32_T", 0x4c00_0435),
    ("MPI_INT64_T", 0x4c00_0836),
    ("MPI_UINT8_T", 0x4c00_0137),
    ("MPI_UINT16_T", 0x4c00_0238),
    ("MPI_UINT32_T", 0x4c00_0439),
    ("MPI_UINT64_T", 0x4c00_083a),
    ("MPI_AINT", 0x4c00_083b),
    ("MPI_OFFSET", 0x4c00_083c),
    ("MPI_COUNT", 0x4c00_083d),
    ("MPI_C_FLOAT_COMPLEX", 0x4c00_0813),
    ("MPI_C_DOUBLE_COMPLEX", 0x4c00_1014),
    ("MPI_C_BOOL", 0x4c00_0117),
];

/// A C expression and its value in each ABI, in the order of [`Abi`].
pub struct Number(pub &'static str, pub [i64; 3]);

macro_rules! constants {
    (handles { $($handle:ident: $handle_value:expr,)* } numbers { $($number:ident: $type:ty = $number_value:expr,)* }) => {
        pub struct Constants {
            $(pub $handle: usize,)*
            $(pub $number: $type,)*
        }

        pub const HANDLES: &[Handle] = &[$($handle_value),*];
        pub const NUMBERS: &[Number] = &[$($number_value),*];

        impl Constants {
            pub(crate) fn of(abi: Abi, library: Library) -> Option<Self> {
                Some(Self {
                    $($handle: $handle_value.resolve(abi, library)?,)*
                    $($number: $number_value.1[abi as usize] as $type,)*
                })
            }
        }
    };
}

constants! {
    handles {
        comm_world: Handle("MPI_COMM_WORLD", 0x4400_0000, "ompi_mpi_comm_world", 0x101),
        comm_self: Handle("MPI_COMM_SELF", 0x4400_0001, "ompi_mpi_comm_self", 0x102),
        comm_null: Handle("MPI_COMM_NULL", 0x0400_0000, "ompi_mpi_comm_null", 0x100),
        request_null: Handle("MPI_REQUEST_NULL", 0x2c00_0000, "ompi_request_null", 0x180),
        datatype_null: Handle("MPI_DATATYPE_NULL", 0x0c00_0000, "ompi_mpi_datatype_null", 0x200),
        op_null: Handle("MPI_OP_NULL", 0x1800_0000, "ompi_mpi_op_null", 0x20),
        info_null: Handle("MPI_INFO_NULL", 0x1c00_0000, "ompi_mpi_info_null", 0x130),
        errors_return: Handle("MPI_ERRORS_RETURN", 0x5400_0001, "ompi_mpi_errors_return", 0x143),
        replace: Handle("MPI_REPLACE", 0x5800_000d, "ompi_mpi_op_replace", 0x3c),
        no_op: Handle("MPI_NO_OP", 0x5800_000e, "ompi_mpi_op_no_op", 0x3d),
        byte: Handle("MPI_BYTE", 0x4c00_010d, "ompi_mpi_byte", 0x247),
        int64_t: Handle("MPI_INT64_T", 0x4c00_083a, "ompi_mpi_int64_t", 0x258),
        max: Handle("MPI_MAX", 0x5800_0001, "ompi_mpi_op_max", 0x23),
        min: Handle("MPI_MIN", 0x5800_0002, "ompi_mpi_op_min", 0x22),
        sum: Handle("MPI_SUM", 0x5800_0003, "ompi_mpi_op_sum", 0x21),
    }
    numbers {
        in_place: usize = Number("MPI_IN_PLACE", [-1, 1, 1]),
        status_ignore: usize = Number("MPI_STATUS_IGNORE", [1, 0, 0]),
        statuses_ignore: usize = Number("MPI_STATUSES_IGNORE", [1, 0, 0]),
        any_source: i32 = Number("MPI_ANY_SOURCE", [-2, -1, -1]),
        any_tag: i32 = Number("MPI_ANY_TAG", [-1, -1, -2]),
        proc_null: i32 = Number("MPI_PROC_NULL", [-1, -2, -3]),
        root: i32 = Number("MPI_ROOT", [-3, -4, -4]),
        undefined: i32 = Number("MPI_UNDEFINED", [-32766; 3]),
        comm_type_shared: i32 = Number("MPI_COMM_TYPE_SHARED", [1, 0, 221]),
        mode_nocheck: i32 = Number("MPI_MODE_NOCHECK", [1024, 1, 1024]),
        lock_exclusive: i32 = Number("MPI_LOCK_EXCLUSIVE", [234, 1, 301]),
        thread_single: i32 = Number("MPI_THREAD_SINGLE", [0; 3]),
        thread_multiple: i32 = Number("MPI_THREAD_MULTIPLE", [3, 3, 4096]),
        err_other: i32 = Number("MPI_ERR_OTHER", [15, 16, 16]),
        handle_bytes: usize = Number("sizeof(MPI_Request)", [4, 8, 8]),
        status_bytes: usize = Number("sizeof(MPI_Status)", [20, 24, 32]),
        source_offset: usize = Number("offsetof(MPI_Status, MPI_SOURCE)", [8, 0, 0]),
        tag_offset: usize = Number("offsetof(MPI_Status, MPI_TAG)", [12, 4, 4]),
        error_offset: usize = Number("offsetof(MPI_Status, MPI_ERROR)", [16, 8, 8]),
    }
}

/// The built-in operations, commonest first.
pub const OPERATORS: [(Operator, Handle); 12] = [
    (Operator::Sum, Handle("MPI_SUM", 0x5800_0003, "ompi_mpi_op_sum", 0x21)),
    (Operator::Max, Handle("MPI_MAX", 0x5800_0001, "ompi_mpi_op_max", 0x23)),
    (Operator::Min, Handle("MPI_MIN", 0x5800_0002, "ompi_mpi_op_min", 0x22)),
    (Operator::Product, Handle("MPI_PROD", 0x5800_0004, "ompi_mpi_op_prod", 0x24)),
    (Operator::LogicalAnd, Handle("MPI_LAND", 0x5800_0005, "ompi_mpi_op_land", 0x30)),
    (Operator::LogicalOr, Handle("MPI_LOR", 0x5800_0007, "ompi_mpi_op_lor", 0x31)),
    (Operator::LogicalXor, Handle("MPI_LXOR", 0x5800_0009, "ompi_mpi_op_lxor", 0x32)),
    (Operator::BitAnd, Handle("MPI_BAND", 0x5800_0006, "ompi_mpi_op_band", 0x28)),
    (Operator::BitOr, Handle("MPI_BOR", 0x5800_0008, "ompi_mpi_op_bor", 0x29)),
    (Operator::BitXor, Handle("MPI_BXOR", 0x5800_000a, "ompi_mpi_op_bxor", 0x2a)),
    (Operator::MinLoc, Handle("MPI_MINLOC", 0x5800_000b, "ompi_mpi_op_minloc", 0x38)),
    (Operator::MaxLoc, Handle("MPI_MAXLOC", 0x5800_000c, "ompi_mpi_op_maxloc", 0x39)),
];

/// The groups of MPI-4.1, 6.9.2, which say what operations a datatype allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeFamily {
    /// Signed or not.
    CInteger(bool),
    OtherInteger,
    Float,
    Complex,
    Bool,
    Logical,
    Byte,
    IntegerAndIndex,
    FloatAndIndex,
    FloatPair,
    /// Moved, but reduced only by the host.
    Opaque,
}

/// The predefined datatypes that are recognised at once. Any other is examined as a derived one is.
pub const DATATYPES: &[(TypeFamily, Handle)] = &[
    (TypeFamily::CInteger(true), Handle("MPI_SIGNED_CHAR", 0x4c00_0118, "ompi_mpi_signed_char", 0x244)),
    (TypeFamily::CInteger(true), Handle("MPI_SHORT", 0x4c00_0203, "ompi_mpi_short", 0x208)),
    (TypeFamily::CInteger(true), Handle("MPI_INT", 0x4c00_0405, "ompi_mpi_int", 0x209)),
    (TypeFamily::CInteger(true), Handle("MPI_LONG", 0x4c00_0807, "ompi_mpi_long", 0x20a)),
    (TypeFamily::CInteger(true), Handle("MPI_LONG_LONG_INT", 0x4c00_0809, "ompi_mpi_long_long_int", 0x20b)),
    (TypeFamily::CInteger(true), Handle("MPI_INT8_T", 0x4c00_0137, "ompi_mpi_int8_t", 0x240)),
    (TypeFamily::CInteger(true), Handle("MPI_INT16_T", 0x4c00_0238, "ompi_mpi_int16_t", 0x248)),
    (TypeFamily::CInteger(true), Handle("MPI_INT32_T", 0x4c00_0439, "ompi_mpi_int32_t", 0x250)),
    (TypeFamily::CInteger(true), Handle("MPI_INT64_T", 0x4c00_083a, "ompi_mpi_int64_t", 0x258)),
    (TypeFamily::CInteger(false), Handle("MPI_UNSIGNED_CHAR", 0x4c00_0102, "ompi_mpi_unsigned_char", 0x245)),
    (TypeFamily::CInteger(false), Handle("MPI_UNSIGNED_SHORT", 0x4c00_0204, "ompi_mpi_unsigned_short", 0x20c)),
    (TypeFamily::CInteger(false), Handle("MPI_UNSIGNED", 0x4c00_0406, "ompi_mpi_unsigned", 0x20d)),
    (TypeFamily::CInteger(false), Handle("MPI_UNSIGNED_LONG", 0x4c00_0808, "ompi_mpi_unsigned_long", 0x20e)),
    (TypeFamily::CInteger(false), Handle("MPI_UNSIGNED_LONG_LONG", 0x4c00_0819, "ompi_mpi_unsigned_long_long", 0x20f)),
    (TypeFamily::CInteger(false), Handle("MPI_UINT8_T", 0x4c00_013b, "ompi_mpi_uint8_t", 0x241)),
    (TypeFamily::CInteger(false), Handle("MPI_UINT16_T", 0x4c00_023c, "ompi_mpi_uint16_t", 0x249)),
    (TypeFamily::CInteger(false), Handle("MPI_UINT32_T", 0x4c00_043d, "ompi_mpi_uint32_t", 0x251)),
    (TypeFamily::CInteger(false), Handle("MPI_UINT64_T", 0x4c00_083e, "ompi_mpi_uint64_t", 0x259)),
    (TypeFamily::OtherInteger, Handle("MPI_INTEGER", 0x4c00_041b, "ompi_mpi_integer", 0x219)),
    (TypeFamily::OtherInteger, Handle("MPI_INTEGER1", 0x4c00_012d, "ompi_mpi_integer1", 0x2c1)),
    (TypeFamily::OtherInteger, Handle("MPI_INTEGER2", 0x4c00_022f, "ompi_mpi_integer2", 0x2c9)),
    (TypeFamily::OtherInteger, Handle("MPI_INTEGER4", 0x4c00_0430, "ompi_mpi_integer4", 0x2d1)),
    (TypeFamily::OtherInteger, Handle("MPI_INTEGER8", 0x4c00_0831, "ompi_mpi_integer8", 0x2d9)),
    (TypeFamily::OtherInteger, Handle("MPI_AINT", 0x4c00_0843, "ompi_mpi_aint", 0x201)),
    (TypeFamily::OtherInteger, Handle("MPI_OFFSET", 0x4c00_0844, "ompi_mpi_offset", 0x203)),
    (TypeFamily::OtherInteger, Handle("MPI_COUNT", 0x4c00_0845, "ompi_mpi_count", 0x202)),
    (TypeFamily::Float, Handle("MPI_FLOAT", 0x4c00_040a, "ompi_mpi_float", 0x210)),
    (TypeFamily::Float, Handle("MPI_DOUBLE", 0x4c00_080b, "ompi_mpi_double", 0x214)),
    (TypeFamily::Float, Handle("MPI_REAL", 0x4c00_041c, "ompi_mpi_real", 0x21a)),
    (TypeFamily::Float, Handle("MPI_DOUBLE_PRECISION", 0x4c00_081f, "ompi_mpi_dblprec", 0x21c)),
    (TypeFamily::Float, Handle("MPI_REAL4", 0x4c00_0427, "ompi_mpi_real4", 0x2d2)),
    (TypeFamily::Float, Handle("MPI_REAL8", 0x4c00_0829, "ompi_mpi_real8", 0x2da)),
    (TypeFamily::Complex, Handle("MPI_C_FLOAT_COMPLEX", 0x4c00_0840, "ompi_mpi_c_float_complex", 0x212)),
    (TypeFamily::Complex, Handle("MPI_C_DOUBLE_COMPLEX", 0x4c00_1041, "ompi_mpi_c_double_complex", 0x216)),
    (TypeFamily::Complex, Handle("MPI_CXX_FLOAT_COMPLEX", 0x4c00_0834, "ompi_mpi_cxx_cplex", 0x213)),
    (TypeFamily::Complex, Handle("MPI_CXX_DOUBLE_COMPLEX", 0x4c00_1035, "ompi_mpi_cxx_dblcplex", 0x217)),
    (TypeFamily::Complex, Handle("MPI_COMPLEX", 0x4c00_081e, "ompi_mpi_cplex", 0x21b)),
    (TypeFamily::Complex, Handle("MPI_DOUBLE_COMPLEX", 0x4c00_1022, "ompi_mpi_dblcplex", 0x21d)),
    (TypeFamily::Complex, Handle("MPI_COMPLEX8", 0x4c00_0828, "ompi_mpi_complex8", 0x2db)),
    (TypeFamily::Complex, Handle("MPI_COMPLEX16", 0x4c00_102a, "ompi_mpi_complex16", 0x2e3)),
    (TypeFamily::Bool, Handle("MPI_C_BOOL", 0x4c00_013f, "ompi_mpi_c_bool", 0x238)),
    (TypeFamily::Bool, Handle("MPI_CXX_BOOL", 0x4c00_0133, "ompi_mpi_cxx_bool", 0x239)),
    (TypeFamily::Logical, Handle("MPI_LOGICAL", 0x4c00_041d, "ompi_mpi_logical", 0x218)),
    (TypeFamily::Byte, Handle("MPI_BYTE", 0x4c00_010d, "ompi_mpi_byte", 0x247)),
    (TypeFamily::IntegerAndIndex, Handle("MPI_SHORT_INT", 0x8c00_0003, "ompi_mpi_short_int", 0x22c)),
    (TypeFamily::IntegerAndIndex, Handle("MPI_2INT", 0x4c00_0816, "ompi_mpi_2int", 0x22b)),
    (TypeFamily::IntegerAndIndex, Handle("MPI_LONG_INT", 0x8c00_0002, "ompi_mpi_long_int", 0x22a)),
    (TypeFamily::IntegerAndIndex, Handle("MPI_2INTEGER", 0x4c00_0820, "ompi_mpi_2integer", 0x232)),
    (TypeFamily::FloatAndIndex, Handle("MPI_FLOAT_INT", 0x8c00_0000, "ompi_mpi_float_int", 0x228)),
    (TypeFamily::FloatAndIndex, Handle("MPI_DOUBLE_INT", 0x8c00_0001, "ompi_mpi_double_int", 0x229)),
    (TypeFamily::FloatPair, Handle("MPI_2REAL", 0x4c00_0821, "ompi_mpi_2real", 0x230)),
    (TypeFamily::FloatPair, Handle("MPI_2DOUBLE_PRECISION", 0x4c00_1023, "ompi_mpi_2dblprec", 0x231)),
    (TypeFamily::Opaque, Handle("MPI_CHAR", 0x4c00_0101, "ompi_mpi_char", 0x243)),
    (TypeFamily::Opaque, Handle("MPI_CHARACTER", 0x4c00_011a, "ompi_mpi_character", 0x21e)),
    (TypeFamily::Opaque, Handle("MPI_WCHAR", 0x4c00_040e, "ompi_mpi_wchar", 0x23c)),
    (TypeFamily::Opaque, Handle("MPI_PACKED", 0x4c00_010f, "ompi_mpi_packed", 0x207)),
    (TypeFamily::Opaque, Handle("MPI_LONG_DOUBLE", 0x4c00_100c, "ompi_mpi_long_double", 0x220)),
];

/// The library's ABI, name and version.
pub(crate) fn identify(library: Library) -> Option<(Abi, String, String)> {
    let (mut text, mut len, mut major, mut minor) = (vec![0u8; 8193], 0i32, -1i32, 0i32);
    // SAFETY: both may be called before `MPI_Init`, and no ABI's version text is longer than 8192 bytes.
    unsafe {
        call!(library.function("PMPI_Get_library_version")?, text.as_mut_ptr(), &raw mut len);
        if let Some(abi_version) = library.function("PMPI_Abi_get_version") {
            call!(abi_version, &raw mut major, &raw mut minor);
        }
    }
    let text = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy();
    let (name, version) = name_and_version(&text);
    let file_is_standard = crate::library::is_loaded(&["libmpi_abi.", "mpi_abi.dll"]);
    let abi = match name {
        _ if file_is_standard => (major == 1).then_some(Abi::Standard)?,
        Some(_) if library.function("ompi_mpi_comm_world").is_some() => Abi::OpenMpi,
        Some("Open MPI") | None => return None,
        Some(_) => Abi::Mpich,
    };
    Some((abi, name.unwrap_or("MPI").into(), version))
}

fn name_and_version(text: &str) -> (Option<&'static str>, String) {
    let makers = [
        ("Open MPI", "Open MPI"),
        ("Intel(R) MPI", "Intel MPI"),
        ("Microsoft MPI", "Microsoft MPI"),
        ("CRAY MPICH", "Cray MPICH"),
        ("MVAPICH", "MVAPICH"),
        ("MPICH", "MPICH"),
    ];
    let name = makers.into_iter().find(|(mark, _)| text.contains(mark)).map(|(_, name)| name);
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    let version = numbers.find(|word| word.contains('.') && word.starts_with(|c: char| c.is_ascii_digit()));
    (name, version.unwrap_or("unknown").into())
}

#[cfg(test)]
mod tests {
    use super::name_and_version;

    #[test]
    fn a_version_text_gives_the_maker_and_the_number() {
        for (text, name, version) in [
            ("Open MPI v4.1.4, package: Debian OpenMPI", Some("Open MPI"), "4.1.4"),
            ("MPICH Version:\t4.0.2\nMPICH Release date", Some("MPICH"), "4.0.2"),
            ("MVAPICH2 Version      :\t2.3.7", Some("MVAPICH"), "2.3.7"),
            ("MPI VERSION    : CRAY MPICH version 8.1.29.34 (ANL base 3.4a2)", Some("Cray MPICH"), "8.1.29.34"),
            ("Microsoft MPI 10.1.12498.18", Some("Microsoft MPI"), "10.1.12498.18"),
            ("Some other MPI", None, "unknown"),
        ] {
            assert_eq!(name_and_version(text), (name, version.into()));
        }
    }
}
