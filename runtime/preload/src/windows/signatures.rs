//! How the arguments of Fortran's calls become C's. Fortran passes each by address, and adds one for the error code.
//!
//! | Letter | C's argument |
//! | --- | --- |
//! | `i` | the `INTEGER` or handle at the address |
//! | `a` | the address-sized integer at the address |
//! | `p` | the address |
//! | `b` | a buffer, `MPI_IN_PLACE` or `MPI_BOTTOM` |
//! | `s` | one or more statuses, which may be ignored |
//! | `w` | weights, `MPI_UNWEIGHTED` or `MPI_WEIGHTS_EMPTY` |
//! | `x` | a place for an index |
//! | `X` | a place for as many indices as the argument before it comes to hold |
//! | `0` | null, for an argument that Fortran lacks |

#[rustfmt::skip]
pub const SIGNATURES: &[(&str, &str)] = &[
    // Collectives.
    ("Allgather", "biibiii"), ("Iallgather", "biibiiip"), ("Allgather_init", "biibiiiip"),
    ("Allgatherv", "biibppii"), ("Iallgatherv", "biibppiip"), ("Allgatherv_init", "biibppiiip"),
    ("Allreduce", "bbiiii"), ("Iallreduce", "bbiiiip"), ("Allreduce_init", "bbiiiiip"),
    ("Alltoall", "biibiii"), ("Ialltoall", "biibiiip"), ("Alltoall_init", "biibiiiip"),
    ("Alltoallv", "bppibppii"), ("Ialltoallv", "bppibppiip"), ("Alltoallv_init", "bppibppiiip"),
    ("Alltoallw", "bpppbpppi"), ("Ialltoallw", "bpppbpppip"), ("Alltoallw_init", "bpppbpppiip"),
    ("Barrier", "i"), ("Ibarrier", "ip"), ("Barrier_init", "iip"),
    ("Bcast", "biiii"), ("Ibcast", "biiiip"), ("Bcast_init", "biiiiip"),
    ("Exscan", "bbiiii"), ("Iexscan", "bbiiiip"), ("Exscan_init", "bbiiiiip"),
    ("Gather", "biibiiii"), ("Igather", "biibiiiip"), ("Gather_init", "biibiiiiip"),
    ("Gatherv", "biibppiii"), ("Igatherv", "biibppiiip"), ("Gatherv_init", "biibppiiiip"),
    ("Neighbor_allgather", "biibiii"), ("Ineighbor_allgather", "biibiiip"), ("Neighbor_allgather_init", "biibiiiip"),
    ("Neighbor_allgatherv", "biibppii"), ("Ineighbor_allgatherv", "biibppiip"), ("Neighbor_allgatherv_init", "biibppiiip"),
    ("Neighbor_alltoall", "biibiii"), ("Ineighbor_alltoall", "biibiiip"), ("Neighbor_alltoall_init", "biibiiiip"),
    ("Neighbor_alltoallv", "bppibppii"), ("Ineighbor_alltoallv", "bppibppiip"), ("Neighbor_alltoallv_init", "bppibppiiip"),
    ("Neighbor_alltoallw", "bpppbpppi"), ("Ineighbor_alltoallw", "bpppbpppip"), ("Neighbor_alltoallw_init", "bpppbpppiip"),
    ("Reduce", "bbiiiii"), ("Ireduce", "bbiiiiip"), ("Reduce_init", "bbiiiiiip"),
    ("Reduce_scatter", "bbpiii"), ("Ireduce_scatter", "bbpiiip"), ("Reduce_scatter_init", "bbpiiiip"),
    ("Reduce_scatter_block", "bbiiii"), ("Ireduce_scatter_block", "bbiiiip"), ("Reduce_scatter_block_init", "bbiiiiip"),
    ("Scan", "bbiiii"), ("Iscan", "bbiiiip"), ("Scan_init", "bbiiiiip"),
    ("Scatter", "biibiiii"), ("Iscatter", "biibiiiip"), ("Scatter_init", "biibiiiiip"),
    ("Scatterv", "bppibiiii"), ("Iscatterv", "bppibiiiip"), ("Scatterv_init", "bppibiiiiip"),
    // The start and the end.
    ("Init", "00"), ("Init_thread", "00ip"), ("Query_thread", "p"), ("Finalize", ""), ("Pcontrol", "i00000"),
    // Requests.
    ("Wait", "ps"), ("Test", "pps"), ("Request_get_status", "ips"), ("Waitall", "ips"), ("Testall", "ipps"),
    ("Request_get_status_all", "ipps"), ("Waitany", "ipxs"), ("Testany", "ipxps"), ("Request_get_status_any", "ipxps"),
    ("Waitsome", "ippXs"), ("Testsome", "ippXs"), ("Request_get_status_some", "ippXs"), ("Start", "p"),
    ("Startall", "ip"), ("Request_free", "p"), ("Cancel", "p"),
    // Messages.
    ("Send", "biiiii"), ("Isend", "biiiiip"), ("Send_init", "biiiiip"), ("Bsend", "biiiii"), ("Ibsend", "biiiiip"),
    ("Bsend_init", "biiiiip"), ("Rsend", "biiiii"), ("Irsend", "biiiiip"), ("Rsend_init", "biiiiip"),
    ("Ssend", "biiiii"), ("Issend", "biiiiip"), ("Ssend_init", "biiiiip"), ("Recv", "biiiiis"), ("Irecv", "biiiiip"),
    ("Recv_init", "biiiiip"), ("Mrecv", "biips"), ("Imrecv", "biipp"), ("Sendrecv", "biiiibiiiiis"),
    ("Sendrecv_replace", "biiiiiiis"), ("Probe", "iiis"), ("Iprobe", "iiips"), ("Mprobe", "iiips"),
    ("Improbe", "iiipps"),
    // One-sided transfers.
    ("Put", "biiiaiii"), ("Rput", "biiiaiiip"), ("Get", "biiiaiii"), ("Rget", "biiiaiiip"),
    ("Accumulate", "biiiaiiii"), ("Raccumulate", "biiiaiiiip"), ("Get_accumulate", "biibiiiaiiii"),
    ("Rget_accumulate", "biibiiiaiiiip"), ("Fetch_and_op", "bbiiaii"), ("Compare_and_swap", "bbbiiai"),
    ("Win_fence", "ii"), ("Win_start", "iii"), ("Win_complete", "i"), ("Win_post", "iii"), ("Win_wait", "i"),
    ("Win_test", "ip"), ("Win_lock", "iiii"), ("Win_unlock", "ii"), ("Win_lock_all", "ii"), ("Win_unlock_all", "i"),
    ("Win_flush", "ii"), ("Win_flush_all", "i"), ("Win_flush_local", "ii"), ("Win_flush_local_all", "i"),
    ("Win_sync", "i"),
    // Communicators and other objects.
    ("Comm_dup", "ip"), ("Comm_dup_with_info", "iip"), ("Comm_split", "iiip"), ("Comm_split_type", "iiiip"),
    ("Comm_create", "iip"), ("Comm_create_group", "iiip"), ("Cart_create", "iippip"), ("Cart_sub", "ipp"),
    ("Graph_create", "iippip"), ("Intercomm_merge", "iip"), ("Comm_free", "p"), ("Comm_disconnect", "p"),
    ("Comm_idup", "ipp"), ("Comm_idup_with_info", "iipp"), ("Comm_set_info", "ii"),
    ("Dist_graph_create", "iipppwiip"), ("Dist_graph_create_adjacent", "iipwipwiip"),
];
