//! Reads one option of a launcher.
//!
//! The lists follow srun(1) of Slurm 22.05, `mpirun --help all` of Open MPI 4.1, the help of PRRTE for Open MPI 5, the
//! option table of MPICH's Hydra, `mpiexec --help` of Intel MPI 2021, and `mpiexec -help3` of Microsoft MPI 10.

use super::launcher::Launcher;
use std::{ffi::OsString, ops::Range};

/// One option on a launch line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineOption {
    /// Without dashes. For srun it is the long name in full, however the line spells it.
    pub name: String,
    pub words: Range<usize>,
    /// The bytes of the first word that belong to other options, as `-l` does in `-ln 2`.
    pub shared_bytes: usize,
    /// Where in the last word the value starts.
    pub value_start: usize,
    /// False if nothing tells whether the next word is its value.
    pub is_known: bool,
}

/// Each list is words between spaces.
struct Grammar {
    flags: &'static str,
    one_value: &'static str,
    two_values: &'static str,
}

const HYDRA: Grammar = Grammar {
    flags: "aps check check_mpi disable-auto-cleanup disable-hostname-propagation disable-x enable-x envall envnone gdb \
        genvall genvnone hybrid-hosts ilp64 info l localonly localroot mps nolocal pmi-port prepend-rank prepend-timestamp \
        print-all-exitcodes print-rank-map profile prot rr silent-abort skip-launch-node t trace trace-collectives \
        trace-pt2pt v verbose",
    one_value: "bind-to binding bootstrap bootstrap-exec bootstrap-exec-args configfile cpu-bind demux envexcl envlist \
        errfile errfile-pattern f gdb-args genvexcl genvlist gpus-per-proc grr gtool gtoolfile host hostfile hostlist \
        hosts hosts-group iface launcher launcher-exec localhost machine machinefile machinelist machines map-by membind \
        memory-alloc-kinds n nameserver np order-nodes outfile outfile-pattern path perhost ppn prepend-pattern rankmap \
        rmk s topolib tune usize wdir",
    two_values: "env genv",
};

const OPEN_MPI: Grammar = Grammar {
    flags: "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug debug-daemons \
        debug-daemons-file debug-devel disable-recovery display-allocation display-devel-allocation display-devel-map \
        display-map display-topo do-not-launch do-not-resolve enable-recovery fwd-mpirun-port get-stack-traces \
        hetero-nodes index-argv-by-rank leave-session-attached merge-stderr-to-stdout nolocal nooversubscribe noprefix \
        novm output-proctable oversubscribe pernode preload-binary q quiet report-bindings report-child-jobs-separately \
        report-state-on-timeout s set-cwd-to-session-dir show-progress tag-output timestamp-output use-hwthread-cpus v \
        verbose xml",
    one_value: "H N add-host add-hostfile am app bind-to c cartofile cf cpu-list cpu-set cpus-per-proc cpus-per-rank \
        debugger default-hostfile display forward-signals hnp host hostfile launch-agent machinefile map-by max-restarts \
        max-vm-size n np npernode npersocket ompi-server output output-directory output-filename path personality ppr \
        prefix preload-files pset rank-by rankfile report-events report-pid report-uri rf runtime-options set-env \
        spawn-timeout stdin timeout tmpdir tune unset-env wd wdir with-ft x xml-file xterm",
    two_values: "append-env gmca gpmixmca mca omca pmixmca prepend-env prtemca",
};

const MICROSOFT: Grammar = Grammar {
    flags: "a aa affinity affinity_auto exitcodes l lines saveCreds unicode",
    one_value: "affinity_layout al c configfile cores dir gdir genvlist ghost gmachinefile gpath gwdir host job \
        logFile machinefile n np optionfile p path port priority pwd timeout wdir",
    two_values: "env genv",
};

/// An option whose value is optional takes it only in the same word, so it counts as a flag.
const SRUN: Grammar = Grammar {
    flags: "bcast compress contiguous disable-status exact exclusive help hold immediate kill-on-bad-exit label \
        multi-prog nice no-allocate no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet \
        quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered usage use-min-nodes verbose \
        version x11",
    one_value: "accel-bind account acctg-freq bb bbf bcast-exclude begin chdir cluster-constraint clusters comment \
        constraint container core-spec cores-per-socket cpu-bind cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot \
        dependency distribution epilog error exclude export extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node \
        gpus-per-socket gpus-per-task gres gres-flags het-group hint input job-name jobid licenses mail-type mail-user \
        mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi msg-timeout network nodefile nodelist nodes ntasks \
        ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output partition power prefer \
        priority profile prolog qos relative reservation signal slurmd-debug sockets-per-node switches task-epilog \
        task-prolog tasks-per-node thread-spec threads threads-per-core time time-min tmp uid wait wckey",
    two_values: "",
};

const SRUN_LETTERS: &str = "A=account B=extra-node-info C=constraint D=chdir E=preserve-env F=nodefile G=gpus H=hold \
    I=immediate J=job-name K=kill-on-bad-exit L=licenses M=clusters N=nodes O=overcommit Q=quiet S=core-spec T=threads \
    V=version W=wait X=disable-status Z=no-allocate b=begin c=cpus-per-task d=dependency e=error h=help i=input \
    k=no-kill l=label m=distribution n=ntasks o=output p=partition q=qos r=relative s=oversubscribe t=time \
    u=unbuffered v=verbose w=nodelist x=exclude";
/// These take the rest of their word, and never the next one.
const SRUN_LETTERS_WITH_OPTIONAL_VALUE: &str = "IKk";

impl Grammar {
    fn values_after(&self, name: &str) -> Option<usize> {
        let lists = [self.flags, self.one_value, self.two_values];
        lists.iter().position(|list| list.split(' ').any(|known| known == name))
    }

    /// As `getopt_long` does, it takes a beginning that only one name has.
    fn in_full<'a>(&self, beginning: &'a str) -> &'a str {
        let names = self.flags.split(' ').chain(self.one_value.split(' '));
        match names.filter(|name| name.starts_with(beginning)).collect::<Vec<_>>()[..] {
            [name] => name,
            _ => beginning,
        }
    }
}

/// The options in the word at `at`, which starts with a dash. There is at least one, and only the last has a value.
pub fn read_options(launcher: Launcher, words: &[OsString], at: usize) -> Vec<LineOption> {
    let word = words[at].to_string_lossy();
    let grammar = match launcher {
        Launcher::Hydra => &HYDRA,
        Launcher::OpenMpi => &OPEN_MPI,
        Launcher::Microsoft => &MICROSOFT,
        // `colltune run` takes this one off any line.
        Launcher::Srun if word == "-tune" => &HYDRA,
        Launcher::Srun if word.starts_with("--") || word == "-" => &SRUN,
        Launcher::Srun => return srun_letters(words, at),
    };
    let (spelled, is_joined) = word.split_once('=').map_or((&*word, false), |(name, _)| (name, true));
    let mut name = spelled.trim_start_matches('-');
    if launcher == Launcher::Srun {
        name = grammar.in_full(name);
    }
    let is_assignment = |next: &OsString| next.as_encoded_bytes().contains(&b'=');
    let values = match grammar.values_after(name) {
        _ if is_joined => Some(0),
        Some(2) if launcher == Launcher::Hydra && words.get(at + 1).is_some_and(is_assignment) => Some(1),
        values => values,
    };
    let end = words.len().min(at + 1 + values.unwrap_or(0));
    let value_start = if end > at + 1 { 0 } else { words[at].len().min(spelled.len() + 1) };
    vec![LineOption { name: name.into(), words: at..end, shared_bytes: 0, value_start, is_known: values.is_some() }]
}

/// Reads a word such as `-ln2`.
fn srun_letters(words: &[OsString], at: usize) -> Vec<LineOption> {
    let (word, mut options) = (words[at].as_encoded_bytes(), Vec::new());
    for (position, &letter) in word.iter().enumerate().skip(1) {
        let entry = SRUN_LETTERS.split(' ').find(|entry| entry.as_bytes()[0] == letter);
        let name = entry.map_or("", |entry| &entry[2..]);
        let values = SRUN.values_after(name).filter(|_| entry.is_some());
        let is_last = position + 1 == word.len();
        let takes_next_word = values == Some(1) && is_last && at + 1 < words.len();
        options.push(LineOption {
            name: name.into(),
            words: at..at + 1 + usize::from(takes_next_word),
            shared_bytes: if position == 1 { 0 } else { position },
            value_start: if takes_next_word { 0 } else { position + 1 },
            is_known: values.is_some() || !is_last,
        });
        if values != Some(0) || SRUN_LETTERS_WITH_OPTIONAL_VALUE.contains(char::from(letter)) {
            break;
        }
    }
    options
}
