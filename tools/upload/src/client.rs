// SPDX-License-Identifier: MIT OR Apache-2.0

//! Pyroscope's `POST /ingest`, and what its answers mean.

use crate::{
    destination::{Labels, Server},
    spool::Part,
};
use oprofile_report::text::printable;
use std::{io::Read, time::Duration};
use ureq::{http::HeaderMap, Agent};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The bytes to read of an answer. The server quotes all labels before it gives its reason.
const LONGEST_MESSAGE: u64 = 32 << 10;

/// What is to become of a profile, going by the server's answer.
pub enum Answer {
    Accepted,
    /// Another try would fare no better.
    Refused(String),
    /// The profile is older than the server allows, as after a long outage.
    TooOld(String),
    /// The profile is to be tried again, but not before this time has passed.
    Later(String, Duration),
}

/// Posts profiles to one server.
pub struct Client {
    agent: Agent,
    url: String,
    series: String,
    headers: HeaderMap,
}

impl Client {
    /// A client that adds these labels and headers to each profile.
    pub fn new(server: &Server, labels: &Labels, headers: HeaderMap) -> Self {
        // A redirection could take the headers' secrets elsewhere.
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT));
        #[cfg(feature = "http")]
        let config = {
            use ureq::tls::{RootCerts, TlsConfig};
            config.tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
        };
        Self {
            agent: config.build().new_agent(),
            url: format!("{server}/ingest"),
            series: labels.series(&rustix::system::uname().nodename().to_string_lossy()),
            headers,
        }
    }

    pub(crate) fn send(&self, part: &Part) -> Answer {
        let mut request = (self.agent.post(&self.url))
            .query("name", &self.series)
            .query("from", part.seconds.0.to_string())
            .query("until", part.seconds.1.to_string())
            .query("format", "pprof")
            .query("spyName", "hwsampler")
            .content_type("application/octet-stream");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match request.send(&part.bytes[..]) {
            Ok(response) if response.status().is_success() => return Answer::Accepted,
            Ok(response) => response,
            Err(error) => {
                return Answer::Later(
                    format!("cannot reach {}: {error}", self.url),
                    Duration::ZERO,
                )
            }
        };
        let (status, wait) = (response.status(), response.headers().get("retry-after"));
        let wait = wait.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let mut message = Vec::new();
        // The status is enough to go by.
        let _ = response
            .into_body()
            .into_reader()
            .take(LONGEST_MESSAGE)
            .read_to_end(&mut message);
        let cause = format!("{status}: {}", printable(message.trim_ascii()));
        // Pyroscope answers 422 to nearly every failure, its own included, and a 400 may be about
        // the labels or come from a proxy. Only these words of the server blame the profile.
        let is_bad = ["invalid_argument: ", "parsing IngestInput-pprof failed"]
            .iter()
            .any(|words| cause.contains(words));
        let wait = Duration::from_secs(wait.unwrap_or(0));
        match status.as_u16() {
            400 | 422 if cause.contains("outside of ingestion window") => Answer::TooOld(cause),
            400 | 422 if is_bad => Answer::Refused(cause),
            413 => Answer::Refused(cause),
            408 | 422 | 429 | 500.. => Answer::Later(cause, wait),
            _ => Answer::Later(cause + ". Check the URL, the labels and the headers", wait),
        }
    }
}
