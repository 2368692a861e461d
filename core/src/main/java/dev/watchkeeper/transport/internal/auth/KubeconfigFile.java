package dev.watchkeeper.transport.internal.auth;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.YamlLimits;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.AuthProviderConfig;
import io.fabric8.kubernetes.api.model.Cluster;
import io.fabric8.kubernetes.api.model.Config;
import io.fabric8.kubernetes.api.model.Context;
import io.fabric8.kubernetes.api.model.ExecConfig;
import io.fabric8.kubernetes.api.model.ExecEnvVar;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.api.model.NamedContext;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/**
 * Reads one kubeconfig into fabric8's model. fabric8's own reader loads databind and every model class to do so, which
 * took a fifth of a cold sync's CPU; and its errors quote the file, credentials included.
 */
final class KubeconfigFile {
    /** A cluster's extension of this name is handed to credential plugins. It is kept as an additional property. */
    static final String EXEC_EXTENSION = "client.authentication.k8s.io/exec";

    private static final YamlLimits LIMITS = new YamlLimits(200_000, 32 << 20);

    /** A mapping in the file; absent ones are empty. */
    private record Node(Map<?, ?> members) {
        static Node of(@Nullable Object value) {
            return new Node(value == null ? Map.of() : (Map<?, ?>) value);
        }

        Node node(String name) {
            return of(members.get(name));
        }

        @Nullable
        String text(String name) {
            return members.get(name) == null || "".equals(members.get(name))
                    ? null
                    : members.get(name).toString();
        }

        /** kubectl reads YAML 1.1. */
        boolean flag(String name) {
            return String.valueOf(members.get(name)).matches("(?i)true|yes|on|y");
        }

        <E> List<E> list(String name, Function<Object, E> element) {
            return members.get(name) == null
                    ? List.of()
                    : ((List<?>) members.get(name)).stream().map(element).toList();
        }
    }

    private final File file;

    private KubeconfigFile(File file) {
        this.file = file;
    }

    static Config read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return read(in.readNBytes(LIMITS.characters() + 1), file);
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "cannot read " + file + ": " + e.getClass().getSimpleName(), e);
        }
    }

    static Config read(byte[] yaml, Path file) {
        if (yaml.length > LIMITS.characters()) {
            throw new IllegalArgumentException(file + " is larger than the limit of 32 MiB");
        }
        try {
            LIMITS.check(yaml, file.toString());
            return new KubeconfigFile(file.toFile())
                    .config(Node.of(new Load(YamlLimits.settings()
                                    .setUseMarks(false)
                                    .setAllowDuplicateKeys(true)
                                    .build())
                            .loadFromInputStream(new ByteArrayInputStream(yaml))));
        } catch (YamlEngineException | ClassCastException e) {
            throw new IllegalArgumentException(file + " is not a valid kubeconfig"
                    + (e instanceof MarkedYamlEngineException marked
                            ? marked.getProblemMark()
                                    .map(mark -> " (line " + (mark.getLine() + 1) + ")")
                                    .orElse("")
                            : ""));
        }
    }

    private Config config(Node root) {
        var config = new Config();
        config.setCurrentContext(root.text("current-context"));
        config.setContexts(root.list("contexts", entry -> context(Node.of(entry))));
        config.setClusters(root.list("clusters", entry -> cluster(Node.of(entry))));
        config.setUsers(root.list("users", entry -> user(Node.of(entry))));
        return config;
    }

    // The additional properties are how fabric8 learns what relative paths are relative to.
    private NamedContext context(Node entry) {
        Node node = entry.node("context");
        var context = new Context();
        context.setCluster(node.text("cluster"));
        context.setUser(node.text("user"));
        context.setNamespace(node.text("namespace"));
        var named = new NamedContext(context, entry.text("name"));
        named.setAdditionalProperty("KUBERNETES_CONFIG_CONTEXT_FILE_KEY", file);
        return named;
    }

    private NamedCluster cluster(Node entry) {
        Node node = entry.node("cluster");
        var cluster = new Cluster();
        cluster.setServer(node.text("server"));
        cluster.setCertificateAuthority(node.text("certificate-authority"));
        cluster.setCertificateAuthorityData(node.text("certificate-authority-data"));
        cluster.setInsecureSkipTlsVerify(node.flag("insecure-skip-tls-verify"));
        cluster.setProxyUrl(node.text("proxy-url"));
        cluster.setTlsServerName(node.text("tls-server-name"));
        node.list("extensions", Node::of).stream()
                .filter(extension -> EXEC_EXTENSION.equals(extension.text("name")))
                .forEach(extension -> cluster.setAdditionalProperty(
                        EXEC_EXTENSION, extension.members().get("extension")));
        var named = new NamedCluster(cluster, entry.text("name"));
        named.setAdditionalProperty("KUBERNETES_CONFIG_CLUSTER_FILE_KEY", file);
        return named;
    }

    private NamedAuthInfo user(Node entry) {
        Node node = entry.node("user");
        var user = new AuthInfo();
        user.setClientCertificate(node.text("client-certificate"));
        user.setClientCertificateData(node.text("client-certificate-data"));
        user.setClientKey(node.text("client-key"));
        user.setClientKeyData(node.text("client-key-data"));
        user.setToken(node.text("token"));
        user.setTokenFile(node.text("tokenFile"));
        user.setUsername(node.text("username"));
        user.setPassword(node.text("password"));
        user.setAs(node.text("as"));
        user.setAsGroups(node.list("as-groups", String::valueOf));
        user.setAsUid(node.text("as-uid"));
        Node extra = node.node("as-user-extra");
        user.setAsUserExtra(extra.members().keySet().stream()
                .map(String::valueOf)
                .collect(Collectors.toMap(name -> name, name -> extra.list(name, String::valueOf))));
        if (node.text("exec") != null) {
            user.setExec(exec(node.node("exec")));
        }
        if (node.text("auth-provider") != null) {
            Map<String, String> settings = new HashMap<>();
            node.node("auth-provider")
                    .node("config")
                    .members()
                    .forEach((name, value) -> settings.put(String.valueOf(name), String.valueOf(value)));
            user.setAuthProvider(
                    new AuthProviderConfig(settings, node.node("auth-provider").text("name")));
        }
        var named = new NamedAuthInfo(entry.text("name"), user);
        named.setAdditionalProperty("KUBERNETES_CONFIG_AUTH_INFO_FILE_KEY", file);
        return named;
    }

    private static ExecConfig exec(Node node) {
        var exec = new ExecConfig();
        exec.setApiVersion(node.text("apiVersion"));
        exec.setCommand(node.text("command"));
        exec.setInstallHint(node.text("installHint"));
        exec.setInteractiveMode(node.text("interactiveMode"));
        exec.setProvideClusterInfo(node.flag("provideClusterInfo"));
        exec.setArgs(node.list("args", String::valueOf));
        exec.setEnv(node.list(
                "env",
                entry -> new ExecEnvVar(
                        Node.of(entry).text("name"),
                        requireNonNullElse(Node.of(entry).text("value"), ""))));
        return exec;
    }
}
