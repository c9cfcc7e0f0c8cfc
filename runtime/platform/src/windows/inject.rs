//! Starts programs with a library loaded into them.
//!
//! A new process is created suspended, and its first thread is asked to call `LoadLibraryW`. It does so after the
//! program's own DLLs are ready, and before the program's first instruction.

use super::calls::{checked, owned, wide};
use super::console::catch_interrupts;
use super::image::LoadedModule;
use super::loader::SharedLibrary;
use std::ffi::{OsStr, OsString, c_void};
use std::io::{Error, Result};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::{HANDLE, PAPCFUNC};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::Diagnostics::Debug::WriteProcessMemory;
use windows_sys::Win32::System::Environment::GetCommandLineW;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAllocEx};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CreateProcessA, CreateProcessW, GetExitCodeProcess, GetStartupInfoW, INFINITE, IsWow64Process,
    PROCESS_INFORMATION, QueueUserAPC, ResumeThread, STARTUPINFOA, STARTUPINFOW, WaitForSingleObject,
};

/// This process's command line from some word on, as it was typed: each program splits its own, and not all by the same
/// rules. The words that are skipped must hold no quotation marks but those around blanks.
pub fn command_line_after(words: usize) -> OsString {
    // SAFETY: the system gives a string that ends with a zero, and keeps it.
    let mut rest = unsafe {
        let start = GetCommandLineW();
        std::slice::from_raw_parts(start, (0..).take_while(|&index| *start.add(index) != 0).count())
    };
    let is_blank = |unit: u16| [b' ', b'\t'].map(u16::from).contains(&unit);
    for _ in 0..words {
        let mut is_quoted = false;
        while let [first, others @ ..] = rest
            && (is_quoted || !is_blank(*first))
        {
            is_quoted ^= *first == u16::from(b'"');
            rest = others;
        }
        rest = &rest[rest.iter().take_while(|&&unit| is_blank(unit)).count()..];
    }
    OsString::from_wide(rest)
}

/// Loads colltune's own library into a starter, and has it prepare the environment. From then on the library goes into
/// every program that this process starts.
pub fn load_for_children(library: &Path) -> std::result::Result<(), String> {
    // SAFETY: the library is ours, and that function of it takes no arguments.
    unsafe {
        let prepare = SharedLibrary::load(library.as_os_str())?.symbol("colltune_set_variables_aside");
        let prepare = prepare.ok_or_else(|| format!("{} is not colltune's library", library.display()))?;
        std::mem::transmute::<usize, extern "C" fn()>(prepare)();
    }
    Ok(())
}

/// A program that has not begun to run. It takes this process's place: it has its handles and console, and it ends if
/// this process is killed.
pub struct SuspendedProgram {
    process: OwnedHandle,
    thread: OwnedHandle,
    job: Option<OwnedHandle>,
}

impl SuspendedProgram {
    pub fn create(command_line: &OsStr) -> Result<Self> {
        let (mut line, mut start, mut created) =
            (wide(command_line), STARTUPINFOW::default(), PROCESS_INFORMATION::default());
        // SAFETY: the pointers outlive the calls, and the handles are new.
        unsafe {
            GetStartupInfoW(&mut start);
            checked(CreateProcessW(
                null(),
                line.as_mut_ptr(),
                null(),
                null(),
                1,
                CREATE_SUSPENDED,
                null(),
                null(),
                &start,
                &mut created,
            ))?;
            let job = owned(CreateJobObjectW(null(), null())).ok();
            if let Some(job) = &job {
                set_limits(job.as_raw_handle(), JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK);
                AssignProcessToJobObject(job.as_raw_handle(), created.hProcess);
            }
            Ok(Self { process: owned(created.hProcess)?, thread: owned(created.hThread)?, job })
        }
    }

    /// Gives the program's exit code. Meanwhile Ctrl-C is for the program to answer, and does not end this process.
    pub fn run(self) -> Result<u32> {
        catch_interrupts(|| {})?;
        let mut code = 0;
        // SAFETY: the handles are open.
        unsafe {
            ResumeThread(self.thread.as_raw_handle());
            WaitForSingleObject(self.process.as_raw_handle(), INFINITE);
            checked(GetExitCodeProcess(self.process.as_raw_handle(), &mut code))?;
        }
        if let Some(job) = &self.job {
            // What the program has left running is its own affair.
            set_limits(job.as_raw_handle(), JOB_OBJECT_LIMIT_BREAKAWAY_OK);
        }
        Ok(code)
    }
}

fn set_limits(job: HANDLE, flags: u32) {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let len = size_of_val(&limits) as u32;
    // SAFETY: the size given is that of the limits.
    unsafe { SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), len) };
}

fn queue_loading(process: HANDLE, thread: HANDLE, library: &Path) -> Result<()> {
    let (path, mut is_32_bit) = (wide(library), 0);
    let len = size_of_val(&path[..]);
    // SAFETY: only new memory is written. kernel32.dll lies at the same address in all 64-bit processes, and
    // `LoadLibraryW` takes one word, as such a call does.
    unsafe {
        checked(IsWow64Process(process, &mut is_32_bit))?;
        if is_32_bit != 0 {
            return Err(Error::other("it is a 32-bit program"));
        }
        let load = GetProcAddress(GetModuleHandleW(wide("kernel32.dll").as_ptr()), c"LoadLibraryW".as_ptr().cast());
        let load = std::mem::transmute::<Option<unsafe extern "system" fn() -> isize>, PAPCFUNC>(load);
        let copy = VirtualAllocEx(process, null(), len, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
        checked(WriteProcessMemory(process, copy, path.as_ptr().cast(), len, null_mut()))?;
        checked(QueueUserAPC(load, thread, copy as usize) as i32)
    }
}

/// Our form of a function that starts processes. A rank's program may be a script, or a stub like the `python.exe` of a
/// virtual environment, so children get the library too.
pub(super) fn replacement(importer: LoadedModule, name: &str) -> Option<usize> {
    let replacement = match name {
        "CreateProcessW" => create_wide as *const (),
        "CreateProcessA" => create_narrow as *const (),
        _ => return None,
    };
    // Ours call kernel32.dll's, which go on through that DLL's own imports.
    let is_beneath_us = importer.path().file_name()?.eq_ignore_ascii_case("kernel32.dll");
    if is_beneath_us { None } else { Some(replacement as usize) }
}

macro_rules! create_with_library {
    ($name:ident, $create:ident, $character:ty, $start:ty) => {
        unsafe extern "system" fn $name(
            program: *const $character,
            line: *mut $character,
            process_security: *const SECURITY_ATTRIBUTES,
            thread_security: *const SECURITY_ATTRIBUTES,
            inherits: i32,
            flags: u32,
            environment: *const c_void,
            directory: *const $character,
            start: *const $start,
            created: *mut PROCESS_INFORMATION,
        ) -> i32 {
            let suspended = flags | CREATE_SUSPENDED;
            // SAFETY: the caller's arguments are passed on, and on success describe a process.
            unsafe {
                let has_succeeded = $create(
                    program,
                    line,
                    process_security,
                    thread_security,
                    inherits,
                    suspended,
                    environment,
                    directory,
                    start,
                    created,
                );
                if has_succeeded != 0 {
                    pass_library_on(&*created, flags);
                }
                has_succeeded
            }
        }
    };
}

create_with_library!(create_wide, CreateProcessW, u16, STARTUPINFOW);
create_with_library!(create_narrow, CreateProcessA, u8, STARTUPINFOA);

fn pass_library_on(child: &PROCESS_INFORMATION, wanted_flags: u32) {
    if let Some(ours) = LoadedModule::containing(pass_library_on as *const () as usize) {
        _ = queue_loading(child.hProcess, child.hThread, &ours.path());
    }
    if wanted_flags & CREATE_SUSPENDED == 0 {
        // SAFETY: the system checks the handle.
        unsafe { ResumeThread(child.hThread) };
    }
}
