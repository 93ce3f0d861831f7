//! Stays beside the child: relays its output, forwards its signals, and stops when it stops.

use std::ffi::c_int;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use envsieve::process::{Relays, same_file};
use envsieve::{Error, ErrorCode, Plan, Result};

use super::monitor::{self, Monitor};
use super::signals::{self, Set};
use super::terminal::Terminal;
use super::unix::open_null;
use super::witness::Witness;
use super::{Ended, Shim, duplicate};
use crate::ui;

impl Shim {
    pub fn supervise(self, plan: Plan) -> Result<Ended> {
        let (mut command, passed_on) = self.prepare(&plan)?;
        let redactor = plan.secrets.redactor()?;
        if !self.quiet {
            redactor.notice().inspect(|notice| ui::notice(notice));
        }
        if plan.isolation.name() != "off" {
            signals::hide_memory();
        }
        signals::set_default(libc::SIGCHLD);
        let callers_mask = Set::forwarded().block();
        let mut relays = Relays::new(redactor, self.keep_tail);
        let (mut terminal, slave) = Terminal::open()?.unzip();
        connect(&mut command, &mut relays, terminal.as_ref().zip(slave.as_ref()))?;

        let foreground =
            terminal.as_mut().is_some_and(|terminal| terminal.is_interactive() && terminal.hold());
        let (reports, reporter) = slave.as_ref().map(|_| io::pipe()).transpose()?.unzip();
        let isolation = plan.isolation;
        // SAFETY: every step makes system calls only.
        unsafe {
            command.pre_exec(move || {
                if let (Some(slave), Some(reporter)) = (&slave, &reporter) {
                    monitor::interpose(slave.as_fd(), reporter, foreground)?;
                }
                isolation.enter()?;
                signals::die_with_parent();
                callers_mask.make_current();
                Ok(())
            });
        }
        let pid = command.spawn().map_err(|error| self.cannot_run(&error))?.id() as i32;
        drop(command);
        let_go(&passed_on)?;
        terminal.as_mut().map(Terminal::start_typing).transpose()?;

        let mut supervisor = Supervisor { child: pid, session: None, witness: None, asked_to_stop: false };
        if let (Some(terminal), Some(reports)) = (terminal, reports) {
            let (monitor, child) = Monitor::attach(pid, reports)?;
            (supervisor.child, supervisor.session) = (child, Some((terminal, monitor)));
        }
        let status = supervisor.wait(&mut relays)?;
        supervisor.session.iter_mut().for_each(|(terminal, _)| terminal.stop_typing());
        // With no child left to forward to, a signal must still be able to end a blocked write.
        let ending = Set::of(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP]);
        let drained = if supervisor.session.is_none() {
            ending.while_unblocked(|| relays.drain())
        } else {
            relays.drain()
        };
        drop(supervisor);
        let lingers = drained.map_err(|error| {
            Error::new(ErrorCode::Io, "some of the child's output was lost").and(error.into())
        })?;
        Ok(Ended { status, relays, lingers })
    }
}

/// Routes the child's output through the relays: what was a terminal through its own terminal, the
/// rest through pipes.
fn connect(
    command: &mut Command,
    relays: &mut Relays,
    terminal: Option<(&Terminal, &OwnedFd)>,
) -> io::Result<()> {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    if let Some((terminal, slave)) = terminal {
        let (source, sink) = terminal.output()?;
        relays.add(source, sink);
        if stdin.is_terminal() {
            command.stdin(slave.try_clone()?);
        }
    }
    let slave_if = |is_terminal: bool| terminal.filter(|_| is_terminal).map(|(_, slave)| slave.try_clone());
    let out =
        slave_if(stdout.is_terminal()).unwrap_or_else(|| Ok(relays.pipe_to(duplicate(&stdout)?)?.into()))?;
    let err = match slave_if(stderr.is_terminal()) {
        Some(slave) => slave?,
        None if same_file(&stdout, &stderr) => out.try_clone()?,
        None => relays.pipe_to(duplicate(&stderr)?)?.into(),
    };
    command.stdout(out).stderr(err);
    Ok(())
}

/// Drops our copies of the child's descriptors, so that when it closes one the other end sees that.
fn let_go(passed_on: &[c_int]) -> io::Result<()> {
    for &descriptor in passed_on {
        // SAFETY: it was inherited, so nothing in this process owns it.
        unsafe { libc::close(descriptor) };
    }
    let null = open_null()?;
    rustix::stdio::dup2_stdin(&null)?;
    Ok(rustix::stdio::dup2_stdout(&null)?)
}

struct Supervisor {
    child: i32,
    /// With a terminal, the child is in a session and a process group of its own.
    session: Option<(Terminal, Monitor)>,
    witness: Option<Witness>,
    asked_to_stop: bool,
}

impl Supervisor {
    fn wait(&mut self, relays: &mut Relays) -> io::Result<ExitStatus> {
        let awaited = Set::forwarded();
        // A child that is done at once needs no thread and no witness: what it writes fits its pipes,
        // and it has set no handler that could run twice.
        let mut first = awaited.wait_at_most(2);
        loop {
            if first.is_none() {
                self.witness = self.witness.take().or_else(|| Witness::start().ok());
                relays.start()?;
            }
            let signal = first.take().unwrap_or_else(|| awaited.wait());
            if signal != libc::SIGCHLD {
                self.forward(signal);
            } else if let Some(status) = self.reap() {
                return Ok(ExitStatus::from_raw(status));
            }
        }
    }

    /// As PID 1, this also reaps every orphan.
    fn reap(&mut self) -> Option<c_int> {
        let direct = self.session.as_ref().map_or(self.child, |(_, monitor)| monitor.pid);
        let changes = std::iter::from_fn(|| signals::reap(libc::WNOHANG));
        let mut status = changes.filter(|(pid, _)| *pid == direct).last().map(|(_, status)| status);
        if let Some((_, monitor)) = &mut self.session {
            let monitors_own = status.filter(|status| !libc::WIFSTOPPED(*status));
            status = std::iter::from_fn(|| monitor.next()).last().or(monitors_own);
            // The monitor ends right after the child, and is ours to reap.
            if monitors_own.is_none() && status.is_some_and(|status| !libc::WIFSTOPPED(status)) {
                signals::wait_for(direct);
            }
        }
        match status? {
            stopped if libc::WIFSTOPPED(stopped) => self.stop_too(libc::WSTOPSIG(stopped)),
            ended => return Some(ended),
        }
        None
    }

    fn stop_too(&mut self, signal: c_int) {
        let (own_pid, asked) = (std::process::id() as i32, std::mem::take(&mut self.asked_to_stop));
        let Some((terminal, monitor)) = &mut self.session else {
            // A debugger that stops the child alone will continue the child alone.
            return if asked {
                signals::suffer(own_pid, signal)
            };
        };
        let wants_terminal = matches!(signal, libc::SIGTTIN | libc::SIGTTOU);
        if wants_terminal && terminal.hold() {
            return monitor.resume(true);
        }
        // Ctrl-Z would have stopped the whole job, not just the child.
        let was_held = terminal.release();
        signals::suffer(if signal != libc::SIGSTOP && !asked { 0 } else { own_pid }, signal);
        let continued = signals::take(libc::SIGCONT);
        self.witness.as_mut().map(|witness| witness.also_got(libc::SIGCONT));
        terminal.resize();
        let foreground = (was_held || wants_terminal || terminal.is_interactive()) && terminal.hold();
        if !continued && wants_terminal && !foreground {
            // No shell is left to bring this job to the foreground.
            signals::send(-self.child, libc::SIGHUP);
        }
        monitor.resume(foreground);
    }

    fn forward(&mut self, signal: c_int) {
        let to_group = self.witness.as_mut().is_some_and(|witness| witness.also_got(signal));
        self.asked_to_stop |= matches!(signal, libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU);
        match &mut self.session {
            None if to_group => {}
            None => signals::send(self.child, signal),
            Some((terminal, _)) if terminal.is_echo(signal) => {}
            Some((terminal, _)) if signal == libc::SIGWINCH => terminal.resize(),
            Some((terminal, monitor)) if signal == libc::SIGCONT => {
                terminal.resize();
                let was_held = terminal.release();
                monitor.resume((was_held || terminal.is_interactive()) && terminal.hold());
            }
            Some(_) => signals::send(if to_group { -self.child } else { self.child }, signal),
        }
    }
}
