package com.example.widget;

import dev.watchkeeper.packaging.DeployFiles;
import java.io.IOException;

/** The build runs this, to derive the CRDs, the roles and the webhook configurations from the code. */
public final class Manifests {
    private Manifests() {}

    public static void main(String[] args) throws IOException {
        DeployFiles.of("widget-operator", "widget-system", WidgetOperator::configure)
                .write(args);
    }
}
