//! The `runtally` command.

// Scoring makes many small allocations on every thread, where the system allocator contends.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    runtally::cli::main()
}
