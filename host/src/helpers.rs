//! Copies of this program that compile for it. NVIDIA's runtime compiles one program at a time in a
//! process, whatever its threads and contexts.

use std::io::{self, Read, Write};
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use self::socket::Socket;
use crate::devices;
use crate::module::{binary, compile};

/// It is set in a helper, whose standard input is then a socket to its parent.
const VARIABLE: &str = "STENCL_COMPILER";

static ARE_ALLOWED: AtomicBool = AtomicBool::new(false);

/// Lets a large design for an NVIDIA GPU be compiled by several copies of this program at once.
///
/// Call it first in `main`. Each copy starts with the same arguments, and does its work and exits within this call.
pub fn compile_in_helpers() {
    if env::var_os(VARIABLE).is_some() {
        process::exit(serve().map_or(1, |()| 0));
    }
    ARE_ALLOWED.store(true, Ordering::Relaxed);
}

/// What starts a helper, if this program can be one.
pub(crate) fn command() -> Option<Command> {
    let program = ARE_ALLOWED.load(Ordering::Relaxed).then(env::current_exe)?.ok()?;
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    Some(command)
}

/// A helper's process, which ends when this is dropped.
pub(crate) struct Helper(Option<Child>);

/// The socket between a helper and its parent. Each message is its length and its bytes.
pub(crate) struct Link(Socket);

impl Helper {
    pub fn start(command: &mut Command) -> io::Result<(Self, Link)> {
        let (ours, theirs) = socket::pair()?;
        command.env(VARIABLE, "1").stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.stdin(theirs).spawn();
        // The command would keep the helper's end open, and so hide its death.
        command.stdin(Stdio::null());
        Ok((Self(Some(child?)), Link(ours)))
    }
}

/// A driver takes a while to clear up after a process, and nobody need wait for that.
impl Drop for Helper {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            _ = child.kill();
            _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}

impl Link {
    /// Waits until the helper has opened the device that has this [`runtime`](crate::Device::runtime).
    pub fn open(&mut self, runtime: &str, options: &[String]) -> io::Result<()> {
        self.send(&serde_json::to_vec(&(runtime, options))?)?;
        self.receive().map(drop)
    }

    /// The binary of `source`. A helper that cannot make one ends.
    pub fn compile(&mut self, source: &str) -> io::Result<Vec<u8>> {
        self.send(source.as_bytes())?;
        self.receive()
    }

    /// A handle whose `shutdown` ends any wait on this one.
    pub fn socket(&self) -> io::Result<Socket> {
        self.0.try_clone()
    }

    fn send(&mut self, message: &[u8]) -> io::Result<()> {
        self.0.write_all(&[&message.len().to_ne_bytes(), message].concat())
    }

    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; size_of::<usize>()];
        self.0.read_exact(&mut length)?;
        let mut message = vec![0; usize::from_ne_bytes(length)];
        self.0.read_exact(&mut message).map(|()| message)
    }
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let mut link = Link(socket::to_parent()?);
    let (runtime, options): (String, Vec<String>) = serde_json::from_slice(&link.receive()?)?;
    let device = devices()?.into_iter().find(|device| device.runtime() == runtime);
    let device = device.ok_or("the parent's device is not here")?;
    device.context()?;
    link.send(&[])?;
    while let Ok(source) = link.receive() {
        let program = compile(&device, "a part", str::from_utf8(&source)?, &options)?;
        link.send(&binary(&device, &program)?)?;
    }
    Ok(())
}

#[cfg(unix)]
mod socket {
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    pub use std::os::unix::net::UnixStream as Socket;
    use std::process::Stdio;

    pub fn pair() -> io::Result<(Socket, Stdio)> {
        Socket::pair().map(|(ours, theirs)| (ours, OwnedFd::from(theirs).into()))
    }

    /// Standard input, unless that is no socket.
    pub fn to_parent() -> io::Result<Socket> {
        let socket = Socket::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.peer_addr().map(|_| socket)
    }
}

/// Other systems have no pairs of sockets, and so no helpers.
#[cfg(not(unix))]
mod socket {
    use std::io;
    pub use std::net::TcpStream as Socket;

    pub fn pair() -> io::Result<(Socket, std::process::Stdio)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn to_parent() -> io::Result<Socket> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
