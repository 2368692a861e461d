package dev.watchkeeper.transport.internal.auth;

import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.client.Config;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;

/** A kubeconfig that came from a Secret, whose author must not get to run programs or read files as this process. */
public final class InlineKubeconfig {
    private InlineKubeconfig() {}

    public static Config load(byte[] text, boolean trusted) {
        var parsed = KubeconfigFile.read(text, Path.of("the Secret's kubeconfig"));
        var context = parsed.getContexts().stream()
                .filter(each ->
                        parsed.getContexts().size() == 1 || Objects.equals(each.getName(), parsed.getCurrentContext()))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the Secret has no kubeconfig with a current context, under the key kubeconfig or value"));
        var cluster = parsed.getClusters().stream()
                .filter(each ->
                        Objects.equals(each.getName(), context.getContext().getCluster()))
                .map(NamedCluster::getCluster)
                .filter(each -> each.getServer() != null)
                .findFirst()
                .orElseThrow(
                        () -> new IllegalArgumentException("the kubeconfig's context names no cluster with a server"));
        AuthInfo user = parsed.getUsers().stream()
                .filter(each ->
                        Objects.equals(each.getName(), context.getContext().getUser()))
                .map(NamedAuthInfo::getUser)
                .findFirst()
                .orElseGet(AuthInfo::new);
        if (Stream.of(
                        user.getExec(),
                        user.getAuthProvider(),
                        user.getTokenFile(),
                        user.getClientCertificate(),
                        user.getClientKey(),
                        cluster.getCertificateAuthority())
                .anyMatch(Objects::nonNull)) {
            if (!trusted) {
                throw new IllegalArgumentException(
                        "the kubeconfig would run a plugin or read a file, which only joinFromTrustedSecrets allows");
            }
            return viaFile(text, context.getName());
        }
        Config config = Config.empty();
        config.setMasterUrl(cluster.getServer().replaceFirst("/?$", "/"));
        config.setNamespace(context.getContext().getNamespace());
        config.setCaCertData(cluster.getCertificateAuthorityData());
        config.setTrustCerts(Boolean.TRUE.equals(cluster.getInsecureSkipTlsVerify()));
        config.setDisableHostnameVerification(config.isTrustCerts());
        config.setOauthToken(user.getToken());
        config.setUsername(user.getUsername());
        config.setPassword(user.getPassword());
        config.setClientCertData(user.getClientCertificateData());
        config.setClientKeyData(user.getClientKeyData());
        Fabric8.keepTlsServerName(config, cluster.getTlsServerName());
        Kubeconfig.chooseProxy(config, cluster.getProxyUrl());
        Kubeconfig.impersonate(config, user);
        return config;
    }

    /**
     * Plugins and token files are looked up in the kubeconfig again later, so it needs a file, which only we can read.
     */
    private static Config viaFile(byte[] text, String context) {
        try {
            Path file = Files.write(Files.createTempFile("watchkeeper-member-", ".yaml"), text);
            file.toFile().deleteOnExit();
            try {
                Config config = Kubeconfig.load(file, context);
                config.setAdditionalProperty(InlineKubeconfig.class.getName(), file.toFile());
                return config;
            } catch (RuntimeException e) {
                Files.delete(file);
                throw e;
            }
        } catch (IOException e) {
            throw new UncheckedIOException("cannot keep the kubeconfig in a temporary file: " + e, e);
        }
    }

    /** Removes the temporary file, if this configuration has one. */
    public static void discard(Config config) {
        if (config.getAdditionalProperties() != null
                && config.getAdditionalProperties().get(InlineKubeconfig.class.getName()) instanceof File file) {
            file.delete();
        }
    }
}
