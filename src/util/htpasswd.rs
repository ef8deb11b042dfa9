//! Apache's htpasswd files, and the checking of a password against one of their hashes.

use std::collections::BTreeMap;

use data_encoding::BASE64;
use md5::{Digest, Md5};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

/// A check at this cost takes about a second, and each step doubles that.
const MAX_BCRYPT_COST: u32 = 14;
/// As in `htpasswd`. The time that MD5 takes grows with the length.
const MAX_PASSWORD_BYTES: usize = 255;
const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// A hash in one of the known forms. The type is not `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq)]
pub struct Hash(Box<str>);

/// Reads each user's hash. Of two lines for one user the first counts, as in Apache and nginx. An error follows the
/// file's name, and quotes nothing of it.
pub fn parse(file: &[u8]) -> Result<BTreeMap<Box<str>, Hash>, String> {
    let mut users = BTreeMap::new();
    for (line, number) in lines(&encoding_rs::UTF_8.decode(file).0) {
        let (user, hash) = parse_line(line).map_err(|why| format!("has {why} on line {number}"))?;
        users.entry(user.into()).or_insert(hash);
    }
    if users.is_empty() { Err("lists no user".into()) } else { Ok(users) }
}

/// Reads a file as nginx does. That knows two more forms of hash, and a line that it cannot read only keeps one user out.
/// Returns the users, and what is wrong with each other line.
pub fn parse_leniently(file: &[u8]) -> (BTreeMap<Box<str>, Hash>, Vec<String>) {
    let (mut users, mut skipped) = (BTreeMap::new(), Vec::new());
    for (line, number) in lines(&encoding_rs::UTF_8.decode(file).0) {
        let (user, hash) = line.split(':').next().zip(line.split(':').nth(1)).unwrap_or_default();
        let hash = Some((user, Hash(hash.into()))).filter(|(user, hash)| !user.is_empty() && hash.is_nginx_only());
        match hash.map_or_else(|| parse_line(line), Ok) {
            Ok((user, hash)) => _ = users.entry(user.into()).or_insert(hash),
            Err(why) => skipped.push(format!("has {why} on line {number}")),
        }
    }
    (users, skipped)
}

/// The lines that name a user, each with its number.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
}

fn parse_line(line: &str) -> Result<(&str, Hash), String> {
    // A third field is a comment.
    let mut fields = line.split(':').map(str::trim);
    let (user, hash) = fields.next().zip(fields.next()).ok_or("no colon")?;
    if user.is_empty() || user.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) {
        return Err("a name that is empty or is not UTF-8 text".into());
    }
    let is_encoded = |text: &str, length| text.len() == length && text.bytes().all(|byte| ALPHABET.contains(&byte));
    let is_known = match hash.split('$').collect::<Vec<_>>()[..] {
        ["", "apr1" | "1", salt, sum] => salt.len() <= 8 && is_encoded(sum, 22),
        ["", "2a" | "2b" | "2y", cost, rest] => match cost.parse::<u32>() {
            Ok(cost) if cost > MAX_BCRYPT_COST => return Err(format!("a bcrypt cost over {MAX_BCRYPT_COST}")),
            cost => cost.is_ok_and(|cost| cost >= 4) && is_encoded(rest, 53),
        },
        _ => hash.strip_prefix("{SHA}").is_some_and(|sum| BASE64.decode(sum.as_bytes()).is_ok_and(|it| it.len() == 20)),
    };
    is_known.then(|| (user, Hash(hash.into()))).ok_or_else(|| "a hash that is not apr1, bcrypt or {SHA}".into())
}

impl Hash {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_sha(&self) -> bool {
        self.0.starts_with("{SHA}")
    }

    pub fn is_nginx_only(&self) -> bool {
        self.0.starts_with("{PLAIN}") || self.0.starts_with("{SSHA}")
    }

    /// This can take a second.
    pub fn verify(&self, password: &[u8]) -> bool {
        let sha = |salt: &[u8]| {
            BASE64.encode(&[digest(&SHA1_FOR_LEGACY_USE_ONLY, &[password, salt].concat()).as_ref(), salt].concat())
        };
        let (expected, computed) = match self.0.split('$').collect::<Vec<_>>()[..] {
            _ if password.len() > MAX_PASSWORD_BYTES => return false,
            _ if let Some(plain) = self.0.strip_prefix("{PLAIN}") => (plain, String::from_utf8_lossy(password).into()),
            _ if let Some(sum) = self.0.strip_prefix("{SSHA}") => {
                (sum, sha(BASE64.decode(sum.as_bytes()).unwrap_or_default().get(20..).unwrap_or_default()))
            }
            ["", scheme @ ("apr1" | "1"), salt, sum] => (sum, md5_crypt(password, scheme, salt.as_bytes())),
            ["", ..] => return bcrypt::verify(password, &self.0).unwrap_or(false),
            _ => (&*self.0, format!("{{SHA}}{}", sha(&[]))),
        };
        super::is_same_secret(expected, &computed)
    }
}

/// The sum of the MD5-based crypt. Apache's variant differs from the original only in the scheme's name.
fn md5_crypt(password: &[u8], scheme: &str, salt: &[u8]) -> String {
    let alternate = Md5::digest([password, salt, password].concat());
    let mut start = [password, b"$", scheme.as_bytes(), b"$", salt].concat();
    start.extend(alternate.iter().cycle().take(password.len()));
    let bits = (0..usize::BITS - password.len().leading_zeros()).map(|bit| password.len() >> bit & 1);
    start.extend(bits.map(|bit| if bit == 1 { 0 } else { password[0] }));
    let sum = (0..1000).fold(Md5::digest(start), |sum, round| {
        let (first, last) = if round % 2 == 1 { (password, &sum[..]) } else { (&sum[..], password) };
        let unless_multiple = |divisor, part| if round % divisor == 0 { &[][..] } else { part };
        Md5::digest([first, unless_multiple(3, salt), unless_multiple(7, password), last].concat())
    });
    let groups: [&[usize]; 6] = [&[0, 6, 12], &[1, 7, 13], &[2, 8, 14], &[3, 9, 15], &[4, 10, 5], &[11]];
    let letters = groups.into_iter().flat_map(|group| {
        let bits = group.iter().fold(0, |bits, position| bits << 8 | usize::from(sum[*position]));
        (0..=group.len()).map(move |nth| char::from(ALPHABET[bits >> (6 * nth) & 63]))
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHA: &str = "{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = parse(format!("ann:{SHA}\n").as_bytes());
        let text = format!("\u{feff}# Staff\r\n\r\n  ann:{SHA}:Ann Example \r\nann:$apr1$salt${}", "a".repeat(22));
        let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin_1 = [b"# caf\xe9\nann:", SHA.as_bytes()].concat();
        assert!(clean.is_ok() && [text.as_bytes(), &utf_16, &latin_1].iter().all(|file| parse(file) == clean));
    }

    #[test]
    fn an_error_names_the_line_and_quotes_nothing() {
        for (file, expected) in [
            ("# none", "lists no user"),
            ("\nhunter2", "has no colon on line 2"),
            ("ann:hunter2", "has a hash that is not apr1, bcrypt or {SHA} on line 1"),
            ("ann:{SHA}c2hvcnQ=", "has a hash that is not apr1, bcrypt or {SHA} on line 1"),
            ("ann:$2y$31$x", "has a bcrypt cost over 14 on line 1"),
            (":x", "has a name that is empty or is not UTF-8 text on line 1"),
        ] {
            assert_eq!(parse(file.as_bytes()).err().as_deref(), Some(expected));
        }
    }
}
