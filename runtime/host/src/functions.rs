//! The host's functions that colltune calls for itself.

use crate::library::Library;

/// Calls the C function at an address with each argument as a machine word. Needs `unsafe`.
#[macro_export]
#[doc(hidden)]
macro_rules! call_with_words {
    ($address:expr $(, $argument:expr)* $(,)?) => {
        ::std::mem::transmute::<usize, unsafe extern "C" fn($($crate::call_with_words!(@word $argument)),*) -> i32>($address)(
            $($argument as usize),*
        )
    };
    (@word $argument:expr) => { usize };
}
pub(crate) use call_with_words as call;

/// Calls a function that cannot fail in a healthy job. A rank cannot fall back alone, so a failure ends the job.
macro_rules! must {
    ($host:expr, $function:ident $(, $argument:expr)* $(,)?) => {{
        let code = $crate::functions::call!($host.functions.$function $(, $argument)*);
        assert!(code == 0, concat!("the host's MPI_", stringify!($function), " failed with code {}"), code);
    }};
}
pub(crate) use must;

macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_snake_case)]
        pub struct Functions {
            $(pub $name: usize,)*
        }

        impl Functions {
            pub fn load(library: Library) -> Option<Self> {
                Some(Self { $($name: library.function(concat!("PMPI_", stringify!($name)))?,)* })
            }
        }
    };
}

functions! {
    Allgather Allreduce Barrier Bcast Reduce Reduce_scatter_block Scatter
    Comm_call_errhandler Comm_dup Comm_free Comm_get_name Comm_get_parent Comm_group Comm_rank Comm_remote_size
    Comm_set_errhandler Comm_size Comm_split_type Comm_test_inter Group_free Group_translate_ranks
    Iallreduce Initialized
    Comm_create_keyval Comm_delete_attr Comm_set_attr Info_get
    Cart_create Cart_shift Cartdim_get Dist_graph_neighbors Dist_graph_neighbors_count Graph_neighbors
    Graph_create Graph_neighbors_count Topo_test
    Type_commit Type_create_hindexed Type_free Type_get_extent_x Type_get_true_extent_x Type_size_x
    Type_contiguous Op_commutative Reduce_local
    Irecv Isend Recv Send Sendrecv Test Wait Query_thread
    Recv_init Request_free Start Get_elements_x Status_set_cancelled Status_set_elements
    Get Win_attach Win_create_dynamic Win_detach Win_flush_local Win_free Win_lock_all Win_set_errhandler Win_sync
    Win_unlock_all
}
