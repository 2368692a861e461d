package dev.watchkeeper.controlplane.internal;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** Downloads the archive that Go's setup-envtest uses, and unpacks it only if its SHA-512 is the index's. */
public record EnvtestArchive(URI index, Consumer<String> progress) {
    public static final URI OFFICIAL =
            URI.create("https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml");
    private static final Set<String> PROGRAMS = Set.of("etcd", "kube-apiserver", "kubectl");

    static String platform() {
        String os = System.getProperty("os.name").startsWith("Mac") ? "darwin" : "linux";
        String arch = System.getProperty("os.arch");
        return os + "-" + Map.of("x86_64", "amd64", "aarch64", "arm64").getOrDefault(arch, arch);
    }

    void unpack(Path prefix) throws IOException {
        Map<?, ?> entry = entry();
        Path bin = Files.createDirectories(prefix.resolve("bin"));
        Path archive = prefix.resolve("download.tar.gz");
        download(
                URI.create(Objects.toString(entry.get("selfLink"), "")),
                Objects.toString(entry.get("hash"), ""),
                archive);
        try (var tar = new TarArchiveInputStream(new GZIPInputStream(Files.newInputStream(archive)))) {
            for (TarArchiveEntry file = tar.getNextEntry(); file != null; file = tar.getNextEntry()) {
                String name = file.getName().substring(file.getName().lastIndexOf('/') + 1);
                if (file.isFile() && PROGRAMS.contains(name)) {
                    Files.copy(tar, bin.resolve(name));
                    Files.setPosixFilePermissions(bin.resolve(name), PosixFilePermissions.fromString("rwxr-xr-x"));
                }
            }
        }
        Files.delete(archive);
    }

    /** Not every patch release gets an archive, so the newest of the pinned minor version serves. */
    private Map<?, ?> entry() throws IOException {
        String minor = "v" + Binaries.VERSION.substring(0, Binaries.VERSION.lastIndexOf('.') + 1);
        Map<?, ?> releases;
        try (InputStream in = open(index)) {
            releases = member(new KubernetesSerialization().unmarshal(in, Map.class), "releases");
        } catch (RuntimeException e) {
            throw new IOException(index + " is not an envtest index", e);
        }
        return releases.keySet().stream()
                .map(String::valueOf)
                .filter(version -> version.matches(Pattern.quote(minor) + "\\d{1,4}"))
                .sorted(Comparator.comparing((String version) -> Integer.valueOf(version.substring(minor.length())))
                        .reversed())
                .map(version -> member(member(releases, version), "envtest-" + version + "-" + platform() + ".tar.gz"))
                .filter(entry -> !entry.isEmpty())
                .findFirst()
                .orElseThrow(() -> new IOException(index + " lists no " + minor + "x archive for " + platform()));
    }

    private static Map<?, ?> member(Map<?, ?> parent, String name) {
        return parent.get(name) instanceof Map<?, ?> child ? child : Map.of();
    }

    private void download(URI link, String hash, Path target) throws IOException {
        progress.accept("Downloading " + link);
        try (var in = new DigestInputStream(open(link), MessageDigest.getInstance("SHA-512"));
                OutputStream out = Files.newOutputStream(target)) {
            long total = 0;
            for (byte[] chunk = in.readNBytes(8 << 20); chunk.length > 0; chunk = in.readNBytes(8 << 20)) {
                out.write(chunk);
                total += chunk.length;
                progress.accept("Downloaded " + (total >> 20) + " MiB");
            }
            if (!HexFormat.of().formatHex(in.getMessageDigest().digest()).equalsIgnoreCase(hash)) {
                throw new IOException("the SHA-512 of " + link + " is not the one in the index");
            }
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static InputStream open(URI uri) throws IOException {
        URLConnection connection = uri.toURL().openConnection();
        connection.setConnectTimeout(15_000);
        connection.setReadTimeout(60_000);
        return connection.getInputStream();
    }
}
