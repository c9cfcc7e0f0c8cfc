//! Gives the library an address of its own on Windows. By default it would ask for that of the hosts' libraries and, where
//! addresses are not randomised, be moved beyond the 2 GiB within which a MinGW program may call MPI's functions.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("windows-gnu")) {
        println!("cargo::rustc-link-arg-cdylib=-Wl,--image-base,0x1A0000000");
    }
}
