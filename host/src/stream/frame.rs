//! One frame of a stream, as its reader and its writer see it.

use stencl_manifest::{BindingError, Bindings, Buffer, Element, Frame, Scalar, Size};

use crate::Error;
use crate::elements::{elements, elements_mut};
use crate::error::bail;

/// The ports of one direction, and a value for each plane of each: plane 0 of every port first.
struct Planes<'a, T> {
    ports: &'a [Buffer],
    sizes: &'a [Size],
    planes: Vec<T>,
}

impl<T> Planes<'_, T> {
    fn find(&self, name: &str, plane: usize) -> Result<(usize, &Buffer), Error> {
        let found = self.ports.iter().position(|port| port.name == name);
        let port = found.ok_or_else(|| Buffer::unknown("port", name, self.ports.iter()))?;
        self.size(plane)?;
        Ok((plane * self.ports.len() + port, &self.ports[port]))
    }

    fn size(&self, plane: usize) -> Result<Size, Error> {
        match self.sizes.get(plane) {
            Some(&size) => Ok(size),
            None => bail!(
                Mismatch,
                "there is no plane {plane}: a frame has {}, from 0",
                self.sizes.len()
            ),
        }
    }

    /// The buffers that make up the port `name`, and then its count if it is a list.
    fn buffers(&self, name: &str) -> Result<Vec<Buffer>, Error> {
        let parts = || self.ports.iter().filter(|buffer| buffer.port() == name);
        let first =
            parts().next().ok_or_else(|| Buffer::unknown("port", name, self.ports.iter()))?;
        let count = self.ports.iter().filter(|buffer| first.count.as_ref() == Some(&buffer.name));
        Ok(parts().chain(count).cloned().collect())
    }

    fn find_typed<E: Element>(&self, name: &str, plane: usize) -> Result<usize, Error> {
        let (index, port) = self.find(name, plane)?;
        if port.element != E::TYPE {
            let (name, expected) = (name.to_owned(), port.element);
            return Err(
                BindingError::WrongType { kind: "port", name, expected, found: E::TYPE }.into()
            );
        }
        Ok(index)
    }
}

/// The next frame, for a stream's reader to fill. Every plane of every input port must be written
/// whole, since it holds an earlier frame's pixels.
pub struct Inputs<'a> {
    planes: Planes<'a, &'a mut [u8]>,
    index: u64,
    pub(super) arguments: Bindings<'static>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(
        ports: &'a [Buffer],
        sizes: &'a [Size],
        planes: Vec<&'a mut [u8]>,
        index: u64,
    ) -> Self {
        Self { planes: Planes { ports, sizes, planes }, index, arguments: Bindings::new() }
    }

    /// The frame's place in the stream, from 0.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// One plane of an input port, row after row with no padding.
    pub fn pixels<T: Element>(&mut self, port: &str, plane: usize) -> Result<&mut [T], Error> {
        let index = self.planes.find_typed::<T>(port, plane)?;
        Ok(elements_mut(self.planes.planes[index]))
    }

    /// The same as it lies in memory, to read a file straight into. A `bool` must be 0 or 1.
    pub fn bytes(&mut self, port: &str, plane: usize) -> Result<&mut [u8], Error> {
        let (index, _) = self.planes.find(port, plane)?;
        Ok(self.planes.planes[index])
    }

    /// Copies `frame` to one plane of an input port, however its channels lie on the device.
    pub fn frame(&mut self, port: &str, plane: usize, frame: &Frame) -> Result<(), Error> {
        let (buffers, size) = (self.planes.buffers(port)?, self.planes.size(plane)?);
        Buffer::ports(&buffers)[0].check_frame(frame.into(), buffers[0].extent.at(size))?;
        for (channel, buffer) in (0..).zip(&buffers) {
            let part = buffer.plane_of.is_some().then(|| frame.plane(channel));
            self.bytes(&buffer.name, plane)?
                .copy_from_slice(part.as_ref().unwrap_or(frame).bytes());
        }
        Ok(())
    }

    /// Gives `value` to a run-time argument, for this frame.
    pub fn argument(&mut self, name: &str, value: impl Into<Scalar>) {
        self.arguments = std::mem::take(&mut self.arguments).argument(name, value);
    }
}

/// A finished frame, for a stream's writer. It has the frame's inputs too.
pub struct Outputs<'a> {
    planes: Planes<'a, &'a [u8]>,
    index: u64,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(
        ports: &'a [Buffer],
        sizes: &'a [Size],
        planes: Vec<&'a [u8]>,
        index: u64,
    ) -> Self {
        Self { planes: Planes { ports, sizes, planes }, index }
    }

    /// The frame's place in the stream, from 0.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// One plane of an output port, row after row with no padding. Of a list, only as many entries
    /// as its count says are this frame's.
    pub fn pixels<T: Element>(&self, port: &str, plane: usize) -> Result<&'a [T], Error> {
        Ok(elements(self.planes.planes[self.planes.find_typed::<T>(port, plane)?]))
    }

    /// The same as it lies in memory.
    pub fn bytes(&self, port: &str, plane: usize) -> Result<&'a [u8], Error> {
        Ok(self.planes.planes[self.planes.find(port, plane)?.0])
    }

    /// A copy of one plane of an output port, with its channels side by side. A list is cut to the
    /// entries found.
    pub fn frame(&self, port: &str, plane: usize) -> Result<Frame, Error> {
        let (mut buffers, size) = (self.planes.buffers(port)?, self.planes.size(plane)?);
        let parts = buffers.iter_mut().filter(|buffer| buffer.port() == port);
        parts.for_each(|buffer| buffer.role = stencl_manifest::Role::Output);
        let read = |position: usize| {
            let Buffer { name, element, extent, channels, count, .. } = &buffers[position];
            let mut size = extent.at(size);
            if let Some(count) = count {
                size.width = size.width.min(self.pixels(count, plane)?[0]);
            }
            let mut frame = Frame::zeroed_channels(*element, size, *channels);
            let bytes = frame.bytes_mut();
            bytes.copy_from_slice(&self.bytes(name, plane)?[..bytes.len()]);
            Ok::<_, Error>(frame)
        };
        let output = Buffer::outputs(&buffers, read)?.pop();
        Ok(output.expect("the port was found").1)
    }

    /// Refuses a frame in which a list had too little room, or a sum did not fit.
    pub(super) fn check(&self) -> Result<(), Error> {
        for port in self.planes.ports {
            for plane in 0..self.planes.sizes.len() {
                if let Some(total) = &port.overflow_of {
                    total.check(self.pixels(&port.name, plane)?)?;
                }
                if let Some(count) = &port.count {
                    port.check_count(self.pixels(count, plane)?[0])?;
                }
            }
        }
        Ok(())
    }
}
