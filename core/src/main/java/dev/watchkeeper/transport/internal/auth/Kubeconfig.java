package dev.watchkeeper.transport.internal.auth;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.internal.json.Fabric8;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Loads kubeconfigs through fabric8, and fails where it would quietly fall back to some other cluster. */
public final class Kubeconfig {
    private Kubeconfig() {}

    public static Config load(@Nullable Path file, @Nullable String context) {
        return load(file, context, command -> {});
    }

    /** {@code pluginPolicy} is given a credential plugin's command before it runs, and throws to forbid it. */
    public static Config load(@Nullable Path file, @Nullable String context, Consumer<String> pluginPolicy) {
        List<Path> candidates = file != null
                ? List.of(file)
                : Config.getKubeconfigFilenames().stream().map(Path::of).toList();
        List<Path> files = candidates.stream()
                .filter(path -> Files.exists(path) && !Files.isDirectory(path))
                .toList();
        if (files.isEmpty()) {
            if (file == null && context == null && System.getenv("KUBERNETES_SERVICE_HOST") != null) {
                Config inCluster = Config.autoConfigure(null);
                chooseProxy(inCluster, null);
                return inCluster;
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
        // fabric8 would run the plugin through a shell, and log what it prints.
        Arrays.stream(parsed)
                .flatMap(each -> each.getUsers().stream())
                .forEach(user -> user.getUser().setExec(null));
        Config config = Config.empty();
        KubeConfigUtils.merge(config, chosen, parsed);
        Fabric8.keepTlsServerName(config, cluster.getTlsServerName());
        chooseProxy(config, cluster.getProxyUrl());
        user(config).ifPresent(user -> impersonate(config, user));
        config.setAdditionalProperty(
                Kubeconfig.class.getName(), (Supplier<Config>) () -> load(file, chosen, pluginPolicy));
        usePlugin(config, pluginPolicy);
        return config;
    }

    static void impersonate(Config config, AuthInfo user) {
        if (user.getAs() != null) {
            config.getRequestConfig().setImpersonateUsername(user.getAs());
            config.getRequestConfig().setImpersonateGroups(user.getAsGroups().toArray(String[]::new));
            config.getRequestConfig().setImpersonateExtras(user.getAsUserExtra());
            if (user.getAsUid() != null) {
                config.setCustomHeaders(new HashMap<>(Map.of("Impersonate-Uid", user.getAsUid())));
            }
        }
    }

    /** Runs the plugin now, so that a login comes first, and a fabric8 client made from this configuration works. */
    private static void usePlugin(Config config, Consumer<String> policy) {
        ExecPlugin plugin = plugin(config);
        if (plugin == null) {
            return;
        }
        policy.accept(plugin.command());
        config.setOauthTokenProvider(plugin);
        try {
            ExecPlugin.Credential first = plugin.get();
            config.setAutoOAuthToken(first.token().isEmpty() ? null : first.token());
            if (!first.key().isEmpty()) {
                config.setClientCertData(first.certificate());
                config.setClientKeyData(first.key());
                config.setClientKeyAlgo(PemKeys.certificates(first.certificate())[0]
                        .getPublicKey()
                        .getAlgorithm());
            }
        } catch (IOException | GeneralSecurityException e) {
            // It may be passing. Each request tries again, and fails with the cause.
        }
    }

    /** The user's plugin, unless the configuration has credentials of another sort, which kubectl prefers too. */
    static @Nullable ExecPlugin plugin(Config config) {
        if (config.getOauthTokenProvider() != null || config.getOauthToken() != null) {
            return config.getOauthTokenProvider() instanceof ExecPlugin ours ? ours : null;
        }
        return user(config)
                .filter(user -> user.getExec() != null
                        && Stream.of(
                                        user.getToken(),
                                        user.getTokenFile(),
                                        user.getUsername(),
                                        user.getClientCertificate(),
                                        user.getClientCertificateData())
                                .allMatch(Objects::isNull))
                .map(user -> new ExecPlugin(
                        user.getExec(),
                        config.getFileWithAuthInfo().toPath().toAbsolutePath().resolveSibling(""),
                        () -> clusterInfo(config),
                        Clock.SYSTEM))
                .orElse(null);
    }

    /** Where the server is and how it is trusted, as a kubeconfig says it. */
    public static ObjectNode server(Config config) {
        ObjectNode info = Json.object()
                .put("server", config.getMasterUrl().replaceFirst("/$", ""))
                .put("tls-server-name", Fabric8.tlsServerName(config).isEmpty() ? null : Fabric8.tlsServerName(config));
        if (config.isTrustCerts()) {
            info.put("insecure-skip-tls-verify", true);
        }
        try {
            info.put(
                    "certificate-authority-data",
                    config.getCaCertData() != null || config.getCaCertFile() == null
                            ? config.getCaCertData()
                            : Base64.getEncoder().encodeToString(Files.readAllBytes(Path.of(config.getCaCertFile()))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return info.removeNulls();
    }

    /** What a plugin is told of the cluster, if it asks. */
    private static JsonNode clusterInfo(Config config) {
        ObjectNode info = server(config);
        String name = config.getCurrentContext().getContext().getCluster();
        KubeconfigFile.read(config.getFileWithCluster().toPath()).getClusters().stream()
                .filter(each -> Objects.equals(name, each.getName()))
                .limit(1)
                .forEach(entry -> info.put("proxy-url", entry.getCluster().getProxyUrl())
                        .set(
                                "config",
                                Json.treeOf(entry.getCluster().getAdditionalProperties())
                                        .get(KubeconfigFile.EXEC_EXTENSION)));
        return info.removeNulls();
    }

    /** As kubectl does: the kubeconfig's proxy for everything, or else the environment's, for all but loopback. */
    static void chooseProxy(Config config, @Nullable String proxyUrl) {
        boolean loopback = config.getMasterUrl().matches("(?i)https?://(localhost|127\\.[\\d.]+|\\[::1])(:.*|/.*)?");
        config.setHttpProxy(proxyUrl != null || loopback ? proxyUrl : variable("HTTP_PROXY"));
        config.setHttpsProxy(proxyUrl != null || loopback ? proxyUrl : variable("HTTPS_PROXY"));
        config.setNoProxy(
                proxyUrl != null
                        ? new String[0]
                        : Pattern.compile(",")
                                .splitAsStream(requireNonNullElse(variable("NO_PROXY"), ""))
                                .map(String::strip)
                                .filter(entry -> !entry.isEmpty())
                                .toArray(String[]::new));
    }

    private static @Nullable String variable(String name) {
        return Stream.of(name, name.toLowerCase(Locale.ROOT))
                .map(System::getenv)
                .filter(value -> value != null && !value.isEmpty())
                .findFirst()
                .orElse(null);
    }

    /** Reads a configuration's source again. */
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
