package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The self-issued certificate, in a Secret that replicas share. A renewal has three steps, so that whatever any replica
 * presents is trusted: the new authority joins the bundle, then the new certificate is served, then the old authority
 * leaves. Each step is a conditional write, which any replica may make.
 */
record Certificates(Client client, Key secret, List<String> hosts) {
    static final Duration RENEW_BEFORE = Duration.ofDays(365);
    static final Duration UNTIL_TRUSTED = Duration.ofMinutes(10);
    static final Duration UNTIL_UNUSED = Duration.ofDays(1);

    private static final String HOST = "watchkeeper.dev/issued-for";
    private static final String CHANGED_AT = "watchkeeper.dev/renewal-step-at";
    private static final String END = "-----END CERTIFICATE-----\n";

    /** The Secret, made or moved on if that is due. */
    Secret current(Instant now) {
        for (int attempt = 1; ; attempt++) {
            Secret stored = client.fetch(Secret.class, secret).orElse(null);
            if (stored != null && !stored.getMetadata().getAnnotations().containsKey(HOST)) {
                throw new IllegalStateException(
                        "the Secret " + secret + " was not made for these webhooks; choose another name");
            }
            Secret next = next(stored, now);
            try {
                return stored == null ? client.create(next) : next.equals(stored) ? stored : client.update(next);
            } catch (ApiException anotherReplicaWasFirst) {
                if (anotherReplicaWasFirst.code() != 409 || attempt > 3) {
                    throw anotherReplicaWasFirst;
                }
            }
        }
    }

    Secret next(@Nullable Secret stored, Instant now) {
        Secret base = stored != null
                ? stored
                : new SecretBuilder()
                        .withNewMetadata()
                        .withNamespace(secret.namespace())
                        .withName(secret.name())
                        .endMetadata()
                        .withType("kubernetes.io/tls")
                        .build();
        Map<String, String> files = new TreeMap<>();
        base.getData().keySet().forEach(name -> files.put(name, file(base, name)));
        Map<String, String> before = Map.copyOf(files);
        Duration sinceStep = Duration.between(
                Instant.parse(base.getMetadata().getAnnotations().getOrDefault(CHANGED_AT, Instant.EPOCH.toString())),
                now);
        String served = files.getOrDefault("tls.crt", "");
        String bundle = files.getOrDefault("ca.crt", "");
        boolean usable = isGood(served, now);
        if (!usable || (!files.containsKey("next.crt") && !isGood(served, now.plus(RENEW_BEFORE)))) {
            var authority = new Authority(now);
            Identity identity = authority.issue("CN=webhooks", hosts);
            files.putAll(Map.of(
                    "next.crt",
                    identity.certificate(),
                    "next.key",
                    identity.key(),
                    "ca.crt",
                    authority.certificate() + bundle));
        } else if (!files.containsKey("next.crt") && bundle.contains(END) && sinceStep.compareTo(UNTIL_UNUSED) > 0) {
            files.put("ca.crt", bundle.substring(0, bundle.indexOf(END) + END.length()));
        }
        if (!usable || (before.containsKey("next.crt") && sinceStep.compareTo(UNTIL_TRUSTED) > 0)) {
            files.put("tls.crt", requireNonNull(files.remove("next.crt")));
            files.put("tls.key", requireNonNull(files.remove("next.key")));
        }
        if (files.equals(before)) {
            return base;
        }
        files.replaceAll((name, text) -> Base64.getEncoder().encodeToString(text.getBytes(UTF_8)));
        return base.edit()
                .editMetadata()
                .addToAnnotations(HOST, hosts.get(0))
                .addToAnnotations(CHANGED_AT, now.toString())
                .endMetadata()
                .withData(files)
                .build();
    }

    private boolean isGood(String pem, Instant at) {
        try {
            X509Certificate certificate = PemKeys.certificates(pem)[0];
            Set<String> names =
                    requireNonNullElse(certificate.getSubjectAlternativeNames(), List.<List<?>>of()).stream()
                            .map(name -> name.get(1).toString())
                            .collect(Collectors.toSet());
            List<String> wanted = new ArrayList<>();
            for (String host : hosts) {
                // An IPv6 address has many spellings.
                wanted.add(
                        host.contains(":")
                                ? InetAddress.getByName("[" + host + "]").getHostAddress()
                                : host);
            }
            return certificate.getNotAfter().toInstant().isAfter(at) && names.containsAll(wanted);
        } catch (GeneralSecurityException | IOException e) {
            return false;
        }
    }

    static String file(Secret secret, String name) {
        return new String(Base64.getDecoder().decode(secret.getData().getOrDefault(name, "")), UTF_8);
    }
}
