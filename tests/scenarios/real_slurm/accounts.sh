sacctmgr -i add qos high,low
sacctmgr -i modify qos low set Preempt=normal Flags=DenyOnLimit GrpJobs=50
sacctmgr -i add account science MaxJobs=20 QOS=normal,high,low DefaultQOS=normal
sacctmgr -i add account vision,speech Parent=science
sacctmgr -i add user ada Account=vision
sacctmgr -i add user bo Account=speech MaxJobs=10
sacctmgr -i add user bo Account=speech Partition=other
