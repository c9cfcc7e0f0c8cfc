//! Requests that only the host can advance, beside ours; `programs/foreign_requests.c` has the scenarios.

use crate::{each, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch};

#[track_caller]
fn check(hosts: &[Host], scenario: &str) {
    each(hosts, |&host| {
        // Unbound, so that a second thread need not wait for a spinning one's core.
        passes_shuffled_and_tuning(
            Launch::new(host, 2, "foreign_requests.c").args([scenario]).env("MPI_BINDING", "none"),
        );
    });
}

#[test]
fn every_form_advances_file_access_beside_a_collective() {
    check(&Host::ALL, "file_access_first");
}

#[test]
fn every_form_sees_a_generalized_request_that_another_thread_completes() {
    check(&Host::MAIN, "completed_by_a_thread");
}

#[test]
fn every_form_calls_a_generalized_requests_poll_function() {
    check(&[Host::Mpich, Host::Mpich5, Host::Intel], "polled_request");
}

#[test]
fn asking_for_a_status_tells_the_truth_and_keeps_the_request() {
    check(&Host::MAIN, "get_status");
    check(&[Host::Mpich5, Host::Abi], "get_status_of_many");
    check(&[Host::Mpich5], "request_is_complete");
}
