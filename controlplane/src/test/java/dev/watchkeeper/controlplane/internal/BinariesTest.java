package dev.watchkeeper.controlplane.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BinariesTest {
    @TempDir
    Path home;

    private final List<String> progress = new ArrayList<>();
    private HttpServer server;
    private String hash;

    @BeforeEach
    void serveAnArchive() throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(new GZIPOutputStream(bytes))) {
            for (String name : List.of(
                    "controller-tools/envtest/etcd", "controller-tools/envtest/kube-apiserver", "../../escape")) {
                tar.putArchiveEntry(new TarArchiveEntry(name));
                tar.closeArchiveEntry();
            }
        }
        hash = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-512").digest(bytes.toByteArray()));
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            String index =
                    "releases:\n  v1.34.1:\n    envtest-v1.34.1-%s.tar.gz:\n      hash: '%s'\n      selfLink: %s\n"
                            .formatted(EnvtestArchive.platform(), hash, url("archive"));
            byte[] body =
                    exchange.getRequestURI().getPath().equals("/index") ? index.getBytes(UTF_8) : bytes.toByteArray();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    @Test
    void downloadsTheArchiveOnceAndUnpacksOnlyThePrograms() throws Exception {
        Binaries first = find(Map.of());
        assertThat(first.etcd()).isExecutable().startsWith(home);
        assertThat(first.etcd().getParent().toFile().list()).containsExactlyInAnyOrder("etcd", "kube-apiserver");
        assertThat(progress).anyMatch(line -> line.startsWith("Downloading"));
        progress.clear();
        assertThat(find(Map.of("PATH", programsIn("path")))).isEqualTo(first);
        assertThat(progress).isEmpty();
    }

    @Test
    void refusesAnArchiveWithAnotherHashAndSaysWhatToInstall() {
        hash = "00";
        assertThatThrownBy(() -> find(Map.of()))
                .hasMessageContainingAll("SHA-512", "Install micromamba", "KUBEBUILDER_ASSETS");
    }

    @Test
    void prefersKubebuilderAssetsThenThePath() throws Exception {
        String path = programsIn("path");
        assertThat(find(Map.of("PATH", path, "KUBEBUILDER_ASSETS", programsIn("assets")))
                        .etcd())
                .startsWith(home.resolve("assets"));
        assertThat(find(Map.of("PATH", path)).etcd()).startsWith(home.resolve("path"));
        assertThatThrownBy(() -> find(Map.of("KUBEBUILDER_ASSETS", home.toString())))
                .hasMessageContaining("lacks etcd");
    }

    private String programsIn(String name) throws IOException {
        Path directory = Files.createDirectories(home.resolve(name));
        for (String program : List.of("etcd", "kube-apiserver")) {
            Files.createFile(
                    directory.resolve(program),
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        return directory.toString();
    }

    private Binaries find(Map<String, String> variables) throws Exception {
        var environment = new HashMap<>(variables);
        environment.put("HOME", home.toString());
        return Binaries.find(environment, url("index"), progress::add);
    }

    private URI url(String path) {
        return URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/" + path);
    }
}
