sacctmgr -i add qos twojobs MaxJobsPerUser=2
sacctmgr -i add qos threejobs MaxJobsPerUser=3
sacctmgr -i add qos onejob MaxJobsPerUser=1
sacctmgr -i add qos over MaxJobsPerUser=1 Flags=OverPartQOS
sacctmgr -i add qos peruser MaxTRESPerUser=cpu=3
sacctmgr -i add qos group GrpTRES=cpu=2
sacctmgr -i add qos onenode MaxTRESPerUser=node=1
sacctmgr -i add qos double UsageFactor=2
sacctmgr -i add qos half UsageFactor=0.5
sacctmgr -i add qos low GraceTime=60
sacctmgr -i add qos high Preempt=low
all=normal,threejobs,onejob,over,peruser,group,onenode,double,half,low,high
sacctmgr -i add account free QOS=$all DefaultQOS=normal Priority=10
sacctmgr -i add account small,tiny Parent=free GrpTRES=cpu=1
sacctmgr -i add account medium Parent=free GrpTRES=cpu=2 Priority=40
sacctmgr -i add account m1,m2,m3 Parent=free GrpTRESRunMins=cpu=10
sacctmgr -i add user lifted,counted Account=free MaxJobs=1
sacctmgr -i add user partfirst,overpart,nodes,victim,urgent Account=free
sacctmgr -i add user notlifted Account=small
sacctmgr -i add user grplifted Account=tiny
sacctmgr -i add user both Account=medium GrpTRES=cpu=3
sacctmgr -i add account outside Parent=free
sacctmgr -i add user barred Account=outside
sacctmgr -i add user minutes Account=m1
sacctmgr -i add user double Account=m2
sacctmgr -i add user half Account=m3
scontrol update PartitionName=capped QOS=twojobs
