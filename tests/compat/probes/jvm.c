// OpenJDK: starts a JVM, collects garbage, and hashes
// debian: openjdk-17-jdk-headless
// flags: -I/usr/lib/jvm/java-17-openjdk-amd64/include
// flags: -I/usr/lib/jvm/java-17-openjdk-amd64/include/linux
// flags: -L/usr/lib/jvm/java-17-openjdk-amd64/lib/server -ljvm
// flags: -Wl,-rpath,/usr/lib/jvm/java-17-openjdk-amd64/lib/server
// answer: 90015098-3cd2-3fb0-9696-3f7d28e17f72

#include <jni.h>

#include "probe.h"

const char* probe(void) {
  JavaVM* machine;
  JNIEnv* java;
  JavaVMInitArgs settings = {.version = JNI_VERSION_10};
  REQUIRE(JNI_CreateJavaVM(&machine, (void**)&java, &settings) == JNI_OK);
  const struct JNINativeInterface_* jni = *java;
  jclass system = jni->FindClass(java, "java/lang/System");
  jni->CallStaticVoidMethod(java, system, jni->GetStaticMethodID(java, system, "gc", "()V"));
  jbyteArray bytes = jni->NewByteArray(java, 3);
  jni->SetByteArrayRegion(java, bytes, 0, 3, (const jbyte*)"abc");
  jclass uuid = jni->FindClass(java, "java/util/UUID");
  jmethodID hash = jni->GetStaticMethodID(java, uuid, "nameUUIDFromBytes", "([B)Ljava/util/UUID;");
  jobject id = jni->CallStaticObjectMethod(java, uuid, hash, bytes);
  REQUIRE(id != NULL);
  jmethodID to_string = jni->GetMethodID(java, uuid, "toString", "()Ljava/lang/String;");
  return jni->GetStringUTFChars(java, jni->CallObjectMethod(java, id, to_string), NULL);
}
