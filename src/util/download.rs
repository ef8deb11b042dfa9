//! Reads an HTTP response from a server that is not trusted to be brief.

use reqwest::Response;
use troupe_observability::root_cause;

const SIZE_LIMIT: usize = 1 << 20;

/// Describes a failed request. The text follows the server's name, and leaves out the URL, which can hold a credential.
pub fn failure(error: reqwest::Error) -> String {
    format!("cannot be reached: {}", root_cause(&error.without_url()))
}

/// Reads a body of at most 1 MiB. An error follows the server's name.
pub async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        body.extend_from_slice(&chunk);
        if body.len() > SIZE_LIMIT {
            return Err("answers with more than 1 MiB".into());
        }
    }
    Ok(body)
}
