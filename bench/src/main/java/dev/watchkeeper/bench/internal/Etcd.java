package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells which etcd the control planes run on, since its data and the cost of a list differ between versions. */
final class Etcd {
    private static final String USUAL = "3.4";

    private Etcd() {}

    /** The major and minor version of the etcd in {@code KUBEBUILDER_ASSETS}, unless it is the usual one. */
    static Optional<String> otherVersion() throws IOException {
        String assets = System.getenv().getOrDefault("KUBEBUILDER_ASSETS", "");
        if (assets.isEmpty()) {
            return Optional.empty();
        }
        Process etcd = new ProcessBuilder(Path.of(assets, "etcd").toString(), "--version").start();
        Matcher version = Pattern.compile("\\d+\\.\\d+")
                .matcher(new String(etcd.getInputStream().readAllBytes(), UTF_8));
        if (!version.find()) {
            throw new IOException("the etcd in " + assets + " does not tell its version");
        }
        return Optional.of(version.group()).filter(found -> !found.equals(USUAL));
    }
}
