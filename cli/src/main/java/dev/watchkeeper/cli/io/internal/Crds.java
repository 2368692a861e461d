package dev.watchkeeper.cli.io.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;

/** Installs CRDs. */
public final class Crds {
    private Crds() {}

    /** Applies each, and returns when all are established. */
    public static void install(Client client, List<URL> files) throws IOException, InterruptedException {
        List<CustomResourceDefinition> crds = new ArrayList<>();
        for (URL file : files) {
            try (InputStream in = file.openStream()) {
                crds.add(client.apply(new KubernetesSerialization().unmarshal(in, CustomResourceDefinition.class)));
            }
        }
        for (CustomResourceDefinition crd : crds) {
            awaitEstablished(client, crd);
        }
    }

    public static void awaitEstablished(Client client, CustomResourceDefinition crd)
            throws IOException, InterruptedException {
        for (int attempt = 0; attempt < 600; attempt++) {
            if (client.fetch(CustomResourceDefinition.class, Key.of(crd))
                            .map(CustomResourceDefinition::getStatus)
                            .filter(status -> status.getConditions() != null
                                    && status.getConditions().stream()
                                            .anyMatch(condition -> condition
                                                            .getType()
                                                            .equals("Established")
                                                    && condition.getStatus().equals("True")))
                            .isPresent()
                    && isDiscovered(client, crd)) {
                return;
            }
            Thread.sleep(50);
        }
        throw new IOException("the CRD " + crd.getMetadata().getName() + " was not established within 30 s");
    }

    private static boolean isDiscovered(Client client, CustomResourceDefinition crd) {
        try {
            return client.resolve(crd.getMetadata().getName())
                    .group()
                    .equals(crd.getSpec().getGroup());
        } catch (IllegalArgumentException notYet) {
            return false;
        }
    }
}
