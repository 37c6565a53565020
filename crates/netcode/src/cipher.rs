//! ChaCha20-Poly1305 for packets: ring's, which is the faster, or one in plain Rust for WebAssembly.

#[cfg(not(target_family = "wasm"))]
pub(crate) use native::{open, seal};
#[cfg(target_family = "wasm")]
pub(crate) use portable::{open, seal};

pub(crate) const TAG_BYTES: usize = 16;

pub(crate) type Key = [u8; 32];
pub(crate) type Nonce = [u8; 12];
type Tag = [u8; TAG_BYTES];

#[cfg(not(target_family = "wasm"))]
mod native {
    use super::{Key, Nonce, Tag};
    use ring::aead::{self, Aad, CHACHA20_POLY1305, LessSafeKey, UnboundKey};

    /// A cipher is its key padded to 544 bytes. Making one for each packet costs less than fetching
    /// a kept one from memory.
    fn cipher(key: &Key) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key).expect("the key has 32 bytes"))
    }

    pub(crate) fn seal(key: &Key, nonce: Nonce, associated: &[u8], body: &mut [u8]) -> Tag {
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        let tag = cipher(key).seal_in_place_separate_tag(nonce, Aad::from(associated), body);
        let tag = tag.expect("the body is short");
        tag.as_ref().try_into().expect("a tag has 16 bytes")
    }

    /// Decrypts a body that ends with its tag. None if that is not authentic.
    pub(crate) fn open<'a>(
        key: &Key,
        nonce: Nonce,
        associated: &[u8],
        sealed: &'a mut [u8],
    ) -> Option<&'a mut [u8]> {
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        let opened = cipher(key).open_in_place(nonce, Aad::from(associated), sealed);
        opened.ok()
    }
}

#[cfg(any(test, target_family = "wasm"))]
mod portable {
    use super::{Key, Nonce, TAG_BYTES, Tag};
    use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};

    pub(crate) fn seal(key: &Key, nonce: Nonce, associated: &[u8], body: &mut [u8]) -> Tag {
        let cipher = ChaCha20Poly1305::new(key.into());
        let tag = cipher.encrypt_inout_detached(&nonce.into(), associated, body.into());
        tag.expect("the body is short").into()
    }

    pub(crate) fn open<'a>(
        key: &Key,
        nonce: Nonce,
        associated: &[u8],
        sealed: &'a mut [u8],
    ) -> Option<&'a mut [u8]> {
        let (body, tag) = sealed.split_last_chunk_mut::<TAG_BYTES>()?;
        let cipher = ChaCha20Poly1305::new(key.into());
        cipher
            .decrypt_inout_detached(&nonce.into(), associated, body.into(), &(*tag).into())
            .ok()?;
        Some(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cipher_opens_what_the_other_has_sealed_and_refuses_it_once_damaged() {
        type Seal = fn(&Key, Nonce, &[u8], &mut [u8]) -> Tag;
        type Open = for<'a> fn(&Key, Nonce, &[u8], &'a mut [u8]) -> Option<&'a mut [u8]>;
        let pairs: [(Seal, Open); 2] = [
            (native::seal, portable::open),
            (portable::seal, native::open),
        ];
        for (seal, open) in pairs {
            for length in [0, 1, 64, 1175] {
                let plain = vec![7; length];
                let mut sealed = plain.clone();
                let tag = seal(&[1; 32], [2; 12], b"header", &mut sealed);
                sealed.extend(tag);
                assert_eq!(open(&[1; 32], [2; 12], b"other", &mut sealed.clone()), None);
                assert_eq!(
                    open(&[1; 32], [2; 12], b"header", &mut sealed).unwrap(),
                    plain
                );
            }
        }
    }
}
