/* Succeeds if the driver has a device. */
#include <cuda.h>

int main(void)
{
    int devices = 0;
    return cuInit(0) || cuDeviceGetCount(&devices) || !devices;
}
