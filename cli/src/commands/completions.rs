use crate::output;
use std::process::ExitCode;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune completions bash > ~/.local/share/bash-completion/completions/colltune
  colltune completions zsh > ~/.zfunc/_colltune")]
pub struct CompletionsArgs {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub fn run(args: CompletionsArgs, mut definition: clap::Command) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "colltune", &mut script);
    output::print(script)?;
    Ok(ExitCode::SUCCESS)
}
