//! Images, made from programs on this machine. None needs a registry.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Scratch, output, program, without_cargo_env};

use crate::REPOSITORY;
use crate::target::Target;

pub const TROUPE: &str = "localhost/troupe";
pub const DEFAULT_ENVOY: &str = "envoyproxy/envoy:distroless-v1.40.0";
pub const DEFAULT_TRAEFIK: &str = "traefik:v3.7.23";
pub const RELEASED_TRAEFIK: &str = "traefik:v3.7.1";

pub struct Images<'a> {
    scratch: &'a Scratch,
    /// A new tag for each run, so that a node never uses an earlier image.
    pub tag: String,
    archives: Vec<PathBuf>,
}

impl<'a> Images<'a> {
    /// Builds the images of troupe, Envoy and Traefik, and leaves the program `troupe` in `scratch`.
    pub fn build(scratch: &'a Scratch, profile: &str) -> Result<Self> {
        let mut images = Self { scratch, tag: format!("pods-{:08x}", fastrand::u32(..)), archives: Vec::new() };
        images.buildah(&["version"])?;
        let troupe = format!("{TROUPE}:{}", images.tag);
        images.run(
            Command::new(format!("{REPOSITORY}/deploy/build-image"))
                .arg(&troupe)
                .env("PROFILE", profile)
                .env("PROGRAM", scratch.path("troupe")),
        )?;

        let inspected: Value = serde_json::from_str(&images.buildah(&["inspect", "--type=image", &troupe])?)?;
        let manifest: Value = serde_json::from_str(inspected["Manifest"].as_str().context("no manifest")?)?;
        let size: u64 =
            manifest["layers"].as_array().into_iter().flatten().filter_map(|layer| layer["size"].as_u64()).sum();
        println!("✓ troupe's image holds {:.1} MB", size as f64 / 1e6);
        ensure!(profile != "release" || size <= 40_000_000, "the image is larger than 40 MB");
        images.export(&troupe, &troupe)?;
        for name in ["envoy", "traefik"] {
            images.add(&[images.name(name)], &[(name, program(name)?)], &[&format!("/{name}")], 0)?;
        }
        Ok(images)
    }

    /// Builds the image of the release in `checkout`, with this tag. It is not optimised, which saves minutes.
    pub fn add_release(&mut self, checkout: &Path, tag: &str) -> Result<()> {
        let (name, mut build) = (format!("{TROUPE}:{tag}"), Command::new(checkout.join("deploy/build-image")));
        self.run(build.arg(&name).env("PROFILE", "dev").env("CARGO_TARGET_DIR", checkout.join("target")))?;
        self.export(&name, &name)
    }

    fn run(&self, build_image: &mut Command) -> Result<()> {
        build_image.env("BUILDER", format!("buildah {}", self.options().join(" "))).stdout(std::io::stderr());
        let status = without_cargo_env(build_image).status().with_context(|| format!("cannot run {build_image:?}"))?;
        ensure!(status.success(), "deploy/build-image failed");
        Ok(())
    }

    /// Exports the proxies under the names of the default images too. Traefik's are one program.
    pub fn add_defaults(&mut self) -> Result<()> {
        let defaults = [("envoy", DEFAULT_ENVOY), ("traefik", DEFAULT_TRAEFIK), ("traefik", RELEASED_TRAEFIK)];
        defaults.into_iter().try_for_each(|(part, name)| self.export(&self.name(part), name))
    }

    pub fn name(&self, part: &str) -> String {
        format!("{TROUPE}-{part}:{}", self.tag)
    }

    /// Builds an image with these programs in its root, and exports it under each of `names`.
    pub fn add(
        &mut self,
        names: &[String],
        programs: &[(&str, PathBuf)],
        entrypoint: &[&str],
        user: u32,
    ) -> Result<()> {
        let (context, built) = (self.scratch.path(programs[0].0), self.name(programs[0].0));
        let context = context.with_extension("image");
        programs.iter().try_for_each(|(name, program)| copy_with_libraries(program, name, &context.join("root")))?;
        let steps =
            format!("COPY root /\nENV LD_LIBRARY_PATH=/libraries\nUSER {user}\nENTRYPOINT {}", json!(entrypoint));
        fs::write(context.join("Containerfile"), format!("FROM scratch\n{steps}\n"))?;
        self.buildah(&["build", "--tag", &built, &context.display().to_string()])?;
        names.iter().try_for_each(|name| self.export(&built, name))
    }

    pub fn load(&self, target: &Target) -> Result<()> {
        self.archives.iter().try_for_each(|archive| target.load(archive))
    }

    /// The chart's values that name these images.
    pub fn values(&self) -> Value {
        json!({
            "image": {"repository": TROUPE, "tag": self.tag, "pullPolicy": "Never"},
            "settings": {"gateway": {"proxyImages": {"envoy": self.name("envoy"), "traefik": self.name("traefik")}}},
        })
    }

    pub fn export(&mut self, image: &str, name: &str) -> Result<()> {
        let archive = self.scratch.path(&format!("image-{}.tar", self.archives.len()));
        self.buildah(&["push", image, &format!("docker-archive:{}:{name}", archive.display())])?;
        self.archives.push(archive);
        Ok(())
    }

    fn options(&self) -> [String; 3] {
        let [store, run] = ["store", "run"].map(|name| self.scratch.path(name).display().to_string());
        [format!("--root={store}"), format!("--runroot={run}"), "--storage-driver=vfs".into()]
    }

    fn buildah(&self, arguments: &[&str]) -> Result<String> {
        output(Command::new("buildah").args(self.options()).args(arguments))
    }
}

fn copy_with_libraries(program: &Path, name: &str, root: &Path) -> Result<()> {
    // `ldd` fails for a static program. The shell is listed to get the dynamic loader, which Traefik needs although it
    // links no library.
    let linked = [program, Path::new("/bin/sh")]
        .map(|program| output(Command::new("ldd").arg(program)).unwrap_or_default())
        .concat();
    let libraries: BTreeSet<_> =
        linked.split_whitespace().filter(|word| word.starts_with('/')).map(Path::new).collect();
    let placed = libraries.into_iter().filter_map(|library| {
        let is_loader = library.file_name()?.to_str()?.starts_with("ld-");
        Some((
            library,
            if is_loader {
                library.strip_prefix("/").ok()?.into()
            } else {
                Path::new("libraries").join(library.file_name()?)
            },
        ))
    });
    for (source, place) in placed.chain([(program, name.into())]) {
        let place = root.join(place);
        fs::create_dir_all(place.parent().unwrap_or(root))?;
        fs::copy(source, place)?;
    }
    Ok(())
}
