/** Makes a manager a CDI bean of a Quarkus application, which starts and stops it. Users name none of these classes. */
@NullMarked
package dev.watchkeeper.quarkus.internal;

import org.jspecify.annotations.NullMarked;
