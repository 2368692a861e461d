package dev.watchkeeper.controlplane.internal;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** Where the control plane's programs are. */
public record Binaries(
        Path etcd, Path apiServer, Optional<Path> controllerManager, Optional<Path> scheduler, Optional<Path> kubectl) {
    static final String VERSION = "1.34.3";
    private static final String INSTALL = "kubernetes-" + VERSION;

    /** Tries KUBEBUILDER_ASSETS, the cache, the PATH, conda-forge and the envtest archive, in that order. */
    public static Binaries find(Map<String, String> environment, URI envtestIndex, Consumer<String> progress)
            throws IOException, InterruptedException {
        String assets = environment.getOrDefault("KUBEBUILDER_ASSETS", "");
        if (!assets.isEmpty()) {
            return in(Path.of(assets))
                    .orElseThrow(() -> new IOException(
                            "KUBEBUILDER_ASSETS names " + assets + ", which lacks etcd or kube-apiserver"));
        }
        Programs programs = new Programs(environment, progress);
        Optional<Binaries> present =
                programs.installed(INSTALL).flatMap(Binaries::in).or(() -> from(programs::onPath));
        if (present.isPresent()) {
            return present.get();
        }
        Path bin;
        try {
            bin = programs.installFromCondaForge(
                    INSTALL, List.of("kubernetes-server=" + VERSION, "kubernetes-client=" + VERSION, "etcd=3.4.16"));
        } catch (IOException conda) {
            try {
                bin = programs.install(INSTALL, prefix -> new EnvtestArchive(envtestIndex, progress).unpack(prefix));
            } catch (IOException download) {
                throw new IOException(
                        "cannot get etcd and kube-apiserver (conda-forge: " + conda.getMessage() + "; envtest archive: "
                                + download
                                + "). Install micromamba, put both programs on the PATH, or set KUBEBUILDER_ASSETS to a directory that holds them",
                        download);
            }
        }
        return in(bin).orElseThrow(() -> new IOException("the install lacks etcd or kube-apiserver; remove "
                + programs.cache().resolve(INSTALL) + " and try again"));
    }

    private static Optional<Binaries> in(Path directory) {
        return from(name -> Programs.in(directory, name));
    }

    private static Optional<Binaries> from(Function<String, Optional<Path>> lookup) {
        return lookup.apply("etcd")
                .flatMap(etcd -> lookup.apply("kube-apiserver")
                        .map(apiServer -> new Binaries(
                                etcd,
                                apiServer,
                                lookup.apply("kube-controller-manager"),
                                lookup.apply("kube-scheduler"),
                                lookup.apply("kubectl"))));
    }
}
