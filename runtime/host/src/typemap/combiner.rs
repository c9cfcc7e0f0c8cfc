//! The constants by which a host says how a type was made. A test holds them against each host's real `mpi.h`.

use crate::abi::{Abi, Number};

/// For a constant that an ABI lacks.
const ABSENT: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    /// Named, or otherwise predefined: it has no inner type, and is never freed.
    Predefined,
    /// A duplicate or a resized type, whose bytes lie where the inner type's do.
    Alias,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Darray,
    Unknown,
}

const COMBINERS: [(Combiner, Number); 20] = [
    (Combiner::Predefined, Number("MPI_COMBINER_NAMED", [1, 0, 101])),
    (Combiner::Predefined, Number("MPI_COMBINER_F90_REAL", [15, 14, 113])),
    (Combiner::Predefined, Number("MPI_COMBINER_F90_COMPLEX", [16, 15, 114])),
    (Combiner::Predefined, Number("MPI_COMBINER_F90_INTEGER", [17, 16, 115])),
    (Combiner::Predefined, Number("MPI_COMBINER_VALUE_INDEX", [20, ABSENT, 117])),
    (Combiner::Alias, Number("MPI_COMBINER_DUP", [2, 1, 102])),
    (Combiner::Alias, Number("MPI_COMBINER_RESIZED", [18, 17, 116])),
    (Combiner::Contiguous, Number("MPI_COMBINER_CONTIGUOUS", [3, 2, 103])),
    (Combiner::Vector, Number("MPI_COMBINER_VECTOR", [4, 3, 104])),
    (Combiner::Hvector, Number("MPI_COMBINER_HVECTOR", [6, 5, 105])),
    (Combiner::Hvector, Number("MPI_COMBINER_HVECTOR_INTEGER", [5, ABSENT, ABSENT])),
    (Combiner::Indexed, Number("MPI_COMBINER_INDEXED", [7, 6, 106])),
    (Combiner::Hindexed, Number("MPI_COMBINER_HINDEXED", [9, 8, 107])),
    (Combiner::Hindexed, Number("MPI_COMBINER_HINDEXED_INTEGER", [8, ABSENT, ABSENT])),
    (Combiner::IndexedBlock, Number("MPI_COMBINER_INDEXED_BLOCK", [10, 9, 108])),
    (Combiner::HindexedBlock, Number("MPI_COMBINER_HINDEXED_BLOCK", [19, 18, 109])),
    (Combiner::Struct, Number("MPI_COMBINER_STRUCT", [12, 11, 110])),
    (Combiner::Struct, Number("MPI_COMBINER_STRUCT_INTEGER", [11, ABSENT, ABSENT])),
    (Combiner::Subarray, Number("MPI_COMBINER_SUBARRAY", [13, 12, 111])),
    (Combiner::Darray, Number("MPI_COMBINER_DARRAY", [14, 13, 112])),
];

const ARRAY_NUMBERS: [Number; 6] = [
    Number("MPI_ORDER_C", [56, 0, 12]),
    Number("MPI_ORDER_FORTRAN", [57, 1, 15]),
    Number("MPI_DISTRIBUTE_BLOCK", [121, 0, 17]),
    Number("MPI_DISTRIBUTE_CYCLIC", [122, 1, 18]),
    Number("MPI_DISTRIBUTE_NONE", [123, 2, 16]),
    Number("MPI_DISTRIBUTE_DFLT_DARG", [-49767, -1, 19]),
];

/// The name and the value of each combiner, order and distribution that an ABI has.
pub fn constructor_numbers(abi: Abi) -> impl Iterator<Item = (&'static str, i64)> {
    let numbers = COMBINERS.map(|(_, number)| number).into_iter().chain(ARRAY_NUMBERS);
    numbers.map(move |Number(name, values)| (name, values[abi as usize])).filter(|&(_, value)| value != ABSENT)
}

/// One ABI's constants.
pub struct ConstructorConstants {
    combiners: [Combiner; 128],
    pub order_c: i64,
    pub order_fortran: i64,
    pub block: i64,
    pub cyclic: i64,
    pub undistributed: i64,
    pub default_argument: i64,
}

impl ConstructorConstants {
    pub fn of(abi: Abi) -> Self {
        let mut combiners = [Combiner::Unknown; 128];
        for (combiner, Number(_, values)) in COMBINERS {
            if values[abi as usize] != ABSENT {
                combiners[values[abi as usize] as usize] = combiner;
            }
        }
        let [order_c, order_fortran, block, cyclic, undistributed, default_argument] =
            ARRAY_NUMBERS.map(|Number(_, values)| values[abi as usize]);
        Self { combiners, order_c, order_fortran, block, cyclic, undistributed, default_argument }
    }

    #[inline]
    pub fn combiner(&self, number: i32) -> Combiner {
        self.combiners.get(number as usize).copied().unwrap_or(Combiner::Unknown)
    }
}
