//! Encodes the protocol's messages. The format is this simple so that the agent stays small.

use std::io;

/// A value with a binary form.
pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> io::Result<Self>;
}

pub(crate) fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed agent frame")
}

impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.to_be_bytes());
    }

    fn take(input: &mut &[u8]) -> io::Result<Self> {
        let (bytes, rest) = input.split_first_chunk().ok_or_else(malformed)?;
        *input = rest;
        Ok(Self::from_be_bytes(*bytes))
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> io::Result<Self> {
        Ok(u64::take(input)? != 0)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        out.extend(self.as_bytes());
    }

    fn take(input: &mut &[u8]) -> io::Result<Self> {
        let length = u64::take(input)? as usize;
        let bytes = input.split_off(..length).ok_or_else(malformed)?;
        Self::from_utf8(bytes.to_vec()).map_err(|_| malformed())
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> io::Result<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

macro_rules! wire_struct {
    ($name:ident: $($field:ident),+) => {
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)+
            }

            fn take(input: &mut &[u8]) -> io::Result<Self> {
                Ok(Self { $($field: Wire::take(input)?),+ })
            }
        }
    };
}

macro_rules! wire_enum {
    ($name:ident: $($tag:literal => $variant:ident $(($value:ident))?),+) => {
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($value))? => {
                        out.push($tag);
                        $($value.put(out);)?
                    })+
                }
            }

            fn take(input: &mut &[u8]) -> io::Result<Self> {
                match input.split_off_first() {
                    $(Some($tag) => {
                        $(let $value = Wire::take(input)?;)?
                        Ok(Self::$variant $(($value))?)
                    })+
                    _ => Err(malformed()),
                }
            }
        }
    };
}
