package dev.watchkeeper.transport.internal;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads kubeconfigs through fabric8, and fails where it would quietly fall back to some other cluster. */
public final class Kubeconfig {
    private Kubeconfig() {}

    public static Config load(@Nullable Path file, @Nullable String context) {
        List<Path> candidates = file != null
                ? List.of(file)
                : Config.getKubeconfigFilenames().stream().map(Path::of).toList();
        List<Path> files = candidates.stream()
                .filter(path -> Files.exists(path) && !Files.isDirectory(path))
                .toList();
        if (files.isEmpty()) {
            if (file == null && context == null && System.getenv("KUBERNETES_SERVICE_HOST") != null) {
                return Config.autoConfigure(null);
            }
            throw new IllegalArgumentException("no kubeconfig at " + names(candidates));
        }
        var parsed = files.stream().map(KubeconfigFile::read).toArray(io.fabric8.kubernetes.api.model.Config[]::new);
        String chosen = context != null
                ? context
                : Arrays.stream(parsed)
                        .map(each -> requireNonNullElse(each.getCurrentContext(), ""))
                        .filter(name -> !name.isEmpty())
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException(names(files) + " has no current context"));
        // Checked before merging, which runs the exec plugin of whichever context fabric8 settles on.
        String clusterName = Arrays.stream(parsed)
                .flatMap(each -> each.getContexts().stream())
                .filter(each -> chosen.equals(each.getName()) && each.getContext() != null)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(names(files) + " has no context '" + chosen + "'"))
                .getContext()
                .getCluster();
        var cluster = Arrays.stream(parsed)
                .flatMap(each -> each.getClusters().stream())
                .filter(each -> Objects.equals(clusterName, each.getName()))
                .map(NamedCluster::getCluster)
                .findFirst()
                .filter(found -> found.getServer() != null)
                .orElseThrow(() -> new IllegalArgumentException(
                        "the context '" + chosen + "' in " + names(files) + " names no cluster with a server"));
        Config config = Config.empty();
        KubeConfigUtils.merge(config, chosen, parsed);
        chooseProxy(config, cluster.getProxyUrl());
        user(config).filter(user -> user.getAs() != null).ifPresent(user -> {
            config.getRequestConfig().setImpersonateUsername(user.getAs());
            config.getRequestConfig().setImpersonateGroups(user.getAsGroups().toArray(String[]::new));
        });
        config.setAdditionalProperty(Kubeconfig.class.getName(), (Supplier<Config>) () -> load(file, chosen));
        return config;
    }

    /** As kubectl does: the kubeconfig's proxy for everything, or else the environment's, for all but loopback. */
    private static void chooseProxy(Config config, @Nullable String proxyUrl) {
        Function<String, Stream<String>> variable = name -> Stream.of(name, name.toLowerCase(Locale.ROOT))
                .map(System::getenv)
                .filter(Objects::nonNull);
        if (proxyUrl != null) {
            config.setHttpProxy(proxyUrl);
            config.setHttpsProxy(proxyUrl);
        } else if (!config.getMasterUrl().matches("https://(localhost|127\\.[\\d.]+|\\[::1])(:.*|/.*)?")) {
            config.setHttpsProxy(variable.apply("HTTPS_PROXY").findFirst().orElse(null));
            config.setNoProxy(variable.apply("NO_PROXY")
                    .flatMap(Pattern.compile("\\s*,\\s*")::splitAsStream)
                    .toArray(String[]::new));
        }
    }

    /** Reads a configuration's source again, running its exec plugin if it has one. */
    static Config reload(Config config) {
        return config.getAdditionalProperties().get(Kubeconfig.class.getName()) instanceof Supplier<?> loader
                ? (Config) loader.get()
                : config.refresh();
    }

    /** The kubeconfig's own entry for the user, which holds what fabric8 does not pass on. */
    static Optional<AuthInfo> user(Config config) {
        File file = config.getCurrentContext() == null ? null : config.getFileWithAuthInfo();
        if (file == null || !file.isFile()) {
            return Optional.empty();
        }
        String name = config.getCurrentContext().getContext().getUser();
        return KubeconfigFile.read(file.toPath()).getUsers().stream()
                .filter(user -> Objects.equals(name, user.getName()))
                .map(NamedAuthInfo::getUser)
                .filter(Objects::nonNull)
                .findFirst();
    }

    private static String names(List<Path> files) {
        return files.stream().map(Path::toString).collect(Collectors.joining(" or "));
    }
}
