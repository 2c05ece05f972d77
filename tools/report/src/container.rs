// SPDX-License-Identifier: MIT OR Apache-2.0

//! What to call a cgroup.

use crate::{text::printable, Glob};

/// The digits of a container's id that its tools show.
const SHORT_ID: usize = 12;
const SHORT_POD_ID: usize = 8;

/// A container, a systemd unit or any other cgroup, with all the cgroups inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct Container {
    /// The unit, the container's short id, `pod-POD/CONTAINER`, or else the cgroup's path.
    pub name: String,
    /// The cgroup's path.
    pub cgroup: String,
}

/// The id in `ID` or `RUNTIME-ID.scope`. A runtime's monitor is not the container itself.
fn container_id(part: &str) -> Option<&str> {
    let id = part.trim_end_matches(".scope").rsplit(['-', ':']).next()?;
    let is_id = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && !part.contains("conmon")).then_some(id)
}

/// The start of the id in `podUID`, or in `kubepods-CLASS-podUID.slice`.
fn pod_id(part: &str) -> Option<&str> {
    let (before, id) = part.rsplit_once("pod")?;
    let id = id.get(..SHORT_POD_ID)?;
    let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && (before.is_empty() || before.contains("kubepods"))).then_some(id)
}

impl Container {
    /// The container of the cgroup at `path`, or `None` if that is empty.
    pub fn of(path: &[u8]) -> Option<Self> {
        let path = Some(printable(path)).filter(|path| !path.is_empty())?;
        let parts = Vec::from_iter(path.split('/'));
        let pod = parts
            .iter()
            .enumerate()
            .find_map(|(at, part)| Some((at, pod_id(part)?)));
        let named = |(at, part): (usize, &&str)| {
            let id = container_id(part).map(|id| &id[..SHORT_ID]);
            Some((at, id.or(part.strip_prefix("lxc.payload."))?.to_owned()))
        };
        let is_unit = |part: &&str| part.ends_with(".service") || part.ends_with(".scope");
        // A cluster may itself run in a container.
        let inner = parts
            .iter()
            .enumerate()
            .skip(pod.map_or(0, |(at, _)| at))
            .find_map(named);
        let (last, name) = match (pod, inner, parts.iter().rposition(is_unit)) {
            (Some((_, pod)), Some((at, id)), _) => (at, format!("pod-{pod}/{id}")),
            (Some((at, pod)), None, _) => (at, format!("pod-{pod}")),
            (None, Some(container), _) => container,
            (None, None, Some(at)) => (at, parts[at].replace("\\x2d", "-")),
            (None, None, None) => (parts.len() - 1, path.clone()),
        };
        Some(Self {
            name,
            cgroup: parts[..=last].join("/"),
        })
    }

    /// Whether `word` matches the name, a part of it, the path, or the container's whole id.
    pub(crate) fn is_called(&self, word: &Glob) -> bool {
        let last = self.cgroup.rsplit('/').next().unwrap_or_default();
        let of_pod = self
            .name
            .split('/')
            .filter(|_| self.name.starts_with("pod-"));
        let names = [
            &*self.name,
            &self.cgroup,
            last,
            last.trim_end_matches(".service"),
        ];
        (names.into_iter().chain(of_pod).chain(container_id(last))).any(|name| word.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn container(path: &str) -> Container {
        Container::of(path.replace("ID", &"0123456789abcdef".repeat(4)).as_bytes()).unwrap()
    }

    #[test]
    fn each_runtimes_paths_get_the_names_that_its_tools_show() {
        let pod =
            "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1a2b3c4d_0001.slice";
        for (path, name) in [
            ("/", "/"),
            ("/batch/job 1\n", "/batch/job 1\\n"),
            (
                "/system.slice/redis-server.service/worker",
                "redis-server.service",
            ),
            (
                "/user.slice/user@1000.service/app.slice/a\\x2db.scope",
                "a-b.scope",
            ),
            ("/system.slice/docker-ID.scope/init.scope", "0123456789ab"),
            ("/docker/ID", "0123456789ab"),
            ("/machine.slice/libpod-ID.scope/container", "0123456789ab"),
            ("/lxc.payload.web/system.slice/cron.service", "web"),
            (
                "/kubepods/besteffort/pod1a2b3c4d-0001/ID",
                "pod-1a2b3c4d/0123456789ab",
            ),
            (
                &format!("{pod}/cri-containerd-ID.scope"),
                "pod-1a2b3c4d/0123456789ab",
            ),
            (
                &format!("/docker/ID{pod}/crio-conmon-ID.scope"),
                "pod-1a2b3c4d",
            ),
        ] {
            assert_eq!(container(path).name, name);
        }
        assert_eq!(container("/a.service/b"), container("/a.service/c"));
        assert_ne!(container("/x/a.service"), container("/y/a.service"));
    }

    #[test]
    fn a_container_is_found_by_whatever_a_user_knows_of_it() {
        let is_called = |path, word: &str| container(path).is_called(&Glob::new(word.as_ref()));
        let whole_id = "0123456789abcdef".repeat(4);
        for word in ["pod-1a2b3c4d", "0123456789ab", &whole_id, "/kubepods/*"] {
            assert!(is_called("/kubepods/pod1a2b3c4d-0001/ID", word), "{word}");
        }
        assert!(is_called("/system.slice/cron.service", "cron") && is_called("/a/b", "b"));
        assert!(!is_called("/a/b", "a"));
    }
}
