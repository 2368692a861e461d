package dev.watchkeeper.informer.internal.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.net.URI;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.TreeSet;

/**
 * What stored state is the state of. Comparing it with another cluster's or scope's objects would report them all as
 * deleted.
 *
 * @param cluster the UID of kube-system; empty without permission to read it
 * @param endpoint the server's address and a hash of its certificate authority, which stand in for the UID
 */
public record Provenance(String cluster, String endpoint, String watch) {
    /** That of a cluster alone. */
    public static Provenance of(RestClient server, Cluster where) {
        String cluster;
        try {
            cluster = server.call(
                    Request.get("/api/v1/namespaces/kube-system"),
                    (code, body) -> MetadataReader.of(RawObject.of(body, false)).uid());
        } catch (ApiException e) {
            if (e.code() != 403 && e.code() != 404) {
                throw e;
            }
            cluster = "";
        }
        URI address = HttpTransport.address(where);
        return new Provenance(
                cluster,
                address.getHost() + ":" + address.getPort() + address.getRawPath() + " "
                        + hash(HttpTransport.authority(where).getBytes(UTF_8)),
                "");
    }

    /** Tells the cluster from all others. Marks in member clusters hold it. */
    public String clusterId() {
        return cluster.isEmpty() ? hash(endpoint.getBytes(UTF_8)) : cluster;
    }

    public Provenance watching(WatchSpec<?> spec) {
        // Spelled out here, and not by toString, because it is part of the stored format.
        String scope = spec.namespaces() instanceof NamespaceChoice.Fixed fixed
                ? String.join(",", new TreeSet<>(fixed.names()))
                : "*";
        String watch = "kind=%s/%s namespaces=%s labels=%s fields=%s content=%s"
                .formatted(
                        spec.kind().apiVersion(),
                        spec.kind().name(),
                        scope,
                        spec.labels(),
                        spec.fields().text(),
                        (spec.has(WatchSpec.Flag.METADATA_ONLY) ? "metadata" : "whole")
                                + (spec.has(WatchSpec.Flag.MANAGED_FIELDS) ? "+managedFields" : ""));
        return new Provenance(cluster, endpoint, watch);
    }

    /** Part of the stored format, here and as a dictionary's name. */
    public static String hash(byte[] bytes) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes), 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
