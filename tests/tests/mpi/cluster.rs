//! Random calls on the emulated cluster of `benches/cluster/`, whose nodes have their own clocks and memory.

use crate::{BIN, DUMP, FILE, each, random, seed};
use colltune_tests::Host;

#[test]
fn random_calls_are_right_on_an_emulated_cluster() {
    each([(Host::OpenMpi, 3, 2), (Host::Mpich5, 3, 1), (Host::Intel, 2, 2)], |(host, nodes, ranks_per_node)| {
        let job = random(host, nodes * ranks_per_node, 500).args(["100000"]).on_cluster(nodes);
        let shape = job.clone().shuffled(seed()).run().passed_silently().left_the_host().summary().shape;
        assert_eq!((shape.nodes, shape.ranks_per_node), (nodes, ranks_per_node));
        let tuned = job.clone().racing().env(DUMP, FILE).run().passed_silently().left_the_host();
        job.env(BIN, tuned.path(FILE)).run().passed_silently();
    });
}
